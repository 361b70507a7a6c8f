"""Turn a package into what an agent is sent: a text from a template, and the package's pictures."""

import json
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from refscene.errors import ConfigError, InputError
from refscene.lab import Lab
from refscene.observe.observation import Observation
from refscene.observe.package import PARAMETERS, ParameterSheet
from refscene.scoring.rebuilt import scene_schema
from refscene.sets.task import scoring_rules
from refscene.storage.documents import read_text
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_data

DEFAULT_TEMPLATE = Path(__file__).with_name("prompts") / "default.md.j2"
_TEXT_FILES = (".md", ".json", ".csv")


@dataclass(frozen=True)
class Request:
    """What an agent is sent about one package: a text, with the package's pictures or its files."""

    package: Observation
    text: str
    open_lab: partial[Lab] | None = None
    """A function that opens the lab `session` of a given name, which only a `-lab` package has."""

    @cached_property
    def sha256(self) -> str:
        """The hash of the text and of the whole package. A stored reply is reused only for the same hash."""
        return hash_data([self.text, self.package.manifest.observation_sha256])

    @property
    def keys(self) -> list[str]:
        """The keys of all the package's parameters, disclosed or withheld."""
        return [*self.package.withheld, *self.package.disclosed]


class Template:
    """A prompt's Jinja template. The guide to evaluating models lists its variables.

    Args:
        path: The template's file. By default it is the built-in one.
    """

    def __init__(self, path: str | Path | None = None) -> None:
        self._path = user_path(path) if path else DEFAULT_TEMPLATE
        environment = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        try:
            self.source = "\n".join(read_text(self._path).splitlines())
            self._template = environment.from_string(self.source)
        except (InputError, OSError) as error:
            raise ConfigError(f"The prompt {self._path} cannot be read: {error}") from error
        except jinja2.TemplateSyntaxError as error:
            raise ConfigError(f"The prompt {self._path} has an error in line {error.lineno}: {error}.") from error
        self.sha256 = hash_data(self.source)

    def request(self, package: Observation) -> Request:
        """Fill the template in for one package."""
        names = [name for name in package.manifest.files if name.endswith(_TEXT_FILES)]
        sheet = ParameterSheet.read(package.folder / PARAMETERS).model_dump()
        variables = {
            "text": package.text,
            "condition": package.condition,
            "disclosed": sheet["parameters"],
            "withheld": sheet["withheld"],
            "pictures": list(package.views),
            "clips": list(package.videos.clips) if package.videos else [],
            "bodies": list(package.manifest.bodies),
            "joints": list(package.manifest.joints),
            "files": {name: _compact(package.folder / name) for name in names},
            "scoring": scoring_rules(package.withheld),
            "scene_schema": _scene_schema(),
        }
        try:
            return Request(package, self._template.render(variables).strip())
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise ConfigError(
                f"The prompt {self._path} cannot be filled in: {error}. Its variables are {', '.join(variables)}."
            ) from error


def _compact(path: Path) -> str:
    """Read one of a package's text files. JSON is put on one line, which takes half the tokens."""
    text = path.read_text("utf-8")
    return json.dumps(json.loads(text), ensure_ascii=False) if path.suffix == ".json" else text


@cache
def _scene_schema() -> str:
    return json.dumps(scene_schema(), ensure_ascii=False)
