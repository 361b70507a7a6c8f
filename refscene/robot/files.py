"""Find and parse the files that describe a robot."""

from importlib import metadata
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from refscene.errors import ConfigError, InputError

_PACKAGE = "package://"


def locate(address: str, beside: Path) -> Path:
    """Find a robot's file, or raise a `ConfigError`.

    A plain path or a `file://` address is relative to the folder `beside`. For `package://NAME/...`, NAME is looked for
    in `beside` and the folders above it, and then among the installed packages. A package's folder is often renamed or
    left out when it is copied, so the rest of the address is last tried by itself.
    """
    candidates = [beside / Path(address.removeprefix("file://")).expanduser()]
    if address.startswith(_PACKAGE):
        package, _, rest = address.removeprefix(_PACKAGE).partition("/")
        candidates = [folder / package / rest for folder in (beside, *beside.parents)]
        for installed in metadata.distributions(name=package):
            for folder in (f"cmeel.prefix/share/{package}", package.replace("-", "_")):
                candidates.append(Path(str(installed.locate_file(f"{folder}/{rest}"))))
        candidates += [beside / rest, beside.parent / rest]
    for candidate in candidates:
        if candidate.is_file():
            return candidate.resolve()
    raise ConfigError(f"The robot's file '{address}' was not found. Check robot.urdf and the meshes it names.")


def parse_model(path: Path) -> Element:
    """Parse a URDF or an MJCF file. Prefixes such as `drake:` are often undeclared, so they are kept as plain text."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    try:
        parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(f"{path.name} is not well-formed XML: {error}.") from error
    root = builder.close()
    if root.tag not in ("robot", "mujoco"):
        raise InputError(f"{path.name} begins with <{root.tag}>. A URDF begins with <robot>, and MJCF with <mujoco>.")
    if any(node.tag.startswith("xacro:") for node in root.iter()):
        raise InputError(f"{path.name} has xacro macros. Expand them first, with: xacro {path.name} > robot.urdf")
    return root
