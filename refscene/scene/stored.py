"""The base of every record that is stored as JSON."""

from pathlib import Path
from typing import Literal, Self

from pydantic import ValidationError

from refscene.errors import RunError
from refscene.scene.growth import stable_dump
from refscene.scene.values import Frozen
from refscene.storage.files import read_json, write_json

Hashes = dict[str, str]
"""The SHA-256 hash of each file, by its relative path."""


class Stored(Frozen):
    """A record that is stored as a JSON file with a format version."""

    format_version: Literal[1] = 1

    def write(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the record. A file that is missing, damaged or of a later format is a `RunError`."""
        try:
            data = read_json(path)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise RunError(f"{path} does not exist.") from error
        except ValueError as error:
            raise RunError(f"{path} is damaged: {error}.") from error
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            if error.errors()[0]["loc"] == ("format_version",):
                message = f"{path} has format version {data['format_version']}. Upgrade refscene to read it."
                raise RunError(message) from error
            raise RunError(f"{path} is damaged, or was not written by refscene.") from error


class Reproducible(Stored):
    """A stored record whose bytes follow from the config alone, in later versions of refscene too."""

    def write(self, path: Path) -> None:
        write_json(path, stable_dump(self))
