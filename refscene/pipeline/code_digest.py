"""Hash the code that can change what a piece of work writes, and no other code.

That code is the modules that the work starts from and all that they import, less the parts of refscene that the work
is known not to run. A user's family or renderer counts with its whole package or, if it is a single file, with the
files beside it that it imports.
"""

import sys
import sysconfig
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from refscene.pipeline.source_code import read_source
from refscene.storage.hashing import hash_data

_REFSCENE = Path(__file__).parents[1]
_NOT_FOLLOWED = ("refscene.config.run_config", "refscene.pipeline.stage")
"""Modules that hand the whole config on. Whatever a piece of work uses of what they import, it imports itself."""


@cache
def code_digest(modules: tuple[str, ...], left_out: tuple[str, ...] = ()) -> str:
    """Hash the code that some modules can run. Comments, docstrings and layout do not count.

    Args:
        modules: The names of the modules to start from. `a.b.*` stands for every module of the package `a.b`.
        left_out: Shell patterns for the modules and packages that are neither hashed nor followed.
    """
    files = reachable_files(modules, left_out)
    return hash_data({name: read_source(path).digest for name, path in files.items()})


def modules_of(cls: type) -> list[str]:
    """Name the modules that define a class and its bases, for `code_digest`. An outside package counts whole."""
    modules = []
    for base in cls.__mro__:
        top = base.__module__.partition(".")[0]
        if top == "refscene":
            modules.append(base.__module__)
        elif top not in ("pydantic", *sys.stdlib_module_names):
            modules.append(f"{top}.*")
    return modules


@cache
def reachable_files(modules: tuple[str, ...], left_out: tuple[str, ...] = ()) -> dict[str, Path]:
    """Find the files that `code_digest` hashes, by module name."""
    waiting = [entry for name in modules for entry in _files_of(name, *_location(name.partition(".")[0]))]
    # Installed libraries are covered by their versions. Only a folder of the user's own is searched for imports.
    installed = {Path(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")}
    folders = {path.parent for name, path in waiting if "." not in name and path.name != "__init__.py"} - installed
    found: dict[str, Path] = {}
    while waiting:
        name, path = waiting.pop()
        if name in found or any(fnmatchcase(f"{name}.", f"{pattern}.*") for pattern in left_out):
            continue
        found[name] = path
        for imported in () if name in _NOT_FOLLOWED else read_source(path).imports:
            top = imported.partition(".")[0]
            if top == "refscene":
                waiting += _files_of(imported, _REFSCENE)
            elif not name.startswith("refscene."):
                waiting += _files_of(f"{top}.*", *(folder / top for folder in folders))
    return found


def _location(top: str) -> list[Path]:
    """The folders of an imported package, or the path of an imported module without its suffix."""
    module = sys.modules[top]
    file = getattr(module, "__file__", None)
    return [Path(folder) for folder in getattr(module, "__path__", ())] or (
        [Path(file).with_suffix("")] if file else []
    )


@cache
def _files_of(name: str, *locations: Path) -> list[tuple[str, Path]]:
    """The files behind a dotted name, which may end in `*` or in the name of something inside a module."""
    top, *parts = name.removesuffix(".*").split(".")
    files = []
    for location in locations:
        if name.endswith(".*") and (folder := location.joinpath(*parts)).is_dir():
            for path in sorted(folder.rglob("*.py")):
                files.append((".".join([top, *path.relative_to(location).with_suffix("").parts]), path))
            continue
        for count in range(len(parts), -1, -1):
            place = location.joinpath(*parts[:count])
            if file := next((p for p in (Path(f"{place}.py"), place / "__init__.py") if p.is_file()), None):
                files.append((".".join([top, *parts[:count]]), file))
                break
    return files
