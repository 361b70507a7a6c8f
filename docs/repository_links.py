"""A MkDocs hook that gives the site a page for each file or folder outside docs/ that the manual links to.

A link such as `../../examples/door` then works both in plain Markdown and on the site. A link to something that does
not exist is left as it is, so that the strict build reports it.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
LINK = re.compile(r"(?<=\]\()[^\s():#]+(?=[#)])")
"""The path of a relative Markdown link, without its anchor."""
LANGUAGES = {".py": "python", ".skill": "python", ".yaml": "yaml", ".yml": "yaml", ".toml": "toml", ".sh": "sh"}


def on_files(files, config):
    waiting = [(file, DOCS / file.src_uri) for file in files.documentation_pages()]
    while waiting:
        file, source = waiting.pop()
        for target in _targets(file.content_string, source).values():
            if not target.is_relative_to(DOCS) and files.get_file_from_path(_uri(target)) is None:
                page = File.generated(config, _uri(target), content=_page(target))
                files.append(page)
                if target.suffix == ".md":
                    waiting.append((page, target))
        file.content_string = _relinked(file, source)
    return files


def _targets(markdown, source):
    """Map each link of a page to the file or folder of the repository that it names."""
    paths = {link: (source.parent / link).resolve() for link in LINK.findall(markdown)}
    return {link: path for link, path in paths.items() if path.exists() and path.is_relative_to(ROOT)}


def _relinked(file, source):
    """Return a page's Markdown, with each link leading to its target's place on the site."""
    folder = posixpath.dirname(file.src_uri) or "."
    links = {
        link: posixpath.relpath(_uri(path), folder) for link, path in _targets(file.content_string, source).items()
    }
    return LINK.sub(lambda link: links.get(link[0], link[0]), file.content_string)


def _uri(path):
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    # MkDocs leaves out names that start with a dot, as .ci does.
    name = "/".join(part.lstrip(".") for part in path.relative_to(ROOT).parts)
    return f"repository/{name.removesuffix('.md')}.md"


def _page(path):
    """Return a Markdown file as it is, and any other file or folder as a listing."""
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    sources = [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.suffix in LANGUAGES)
    listings = (
        f'````{LANGUAGES.get(file.suffix, "text")} title="{file.relative_to(ROOT)}"\n'
        f"{file.read_text(encoding='utf-8')}````\n"
        for file in sources
    )
    return "\n".join([f"# {path.relative_to(ROOT)}\n", *listings])
