"""A session's transcript, which is also the account of its budget. It lies beside the answer key, and is as private."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from refscene.errors import LabError
from refscene.scene.stored import Stored

BUSY = "The lab is busy with another call. Send one call at a time."


class Entry(Stored):
    """One experiment or submission, with the reply that it got."""

    tool: str
    arguments: dict[str, Any]
    noise_seed: str | None = None
    """The seed of an experiment's noise. With it, a replay gives the same reply, and the noise could be taken out."""
    data: dict[str, Any]
    image: str | None = None
    """The reply's JPEG file, in base64."""

    @property
    def picture(self) -> bytes | None:
        return base64.b64decode(self.image) if self.image else None


class Transcript:
    """A folder with a numbered file for each entry. An entry is on disk, whole, before its reply is given."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def entries(self) -> list[Entry]:
        return [Entry.read(path) for path in sorted(self.folder.glob("[0-9]*.json"))]

    def add(self, entry: Entry) -> None:
        entry.write(self.folder / f"{len(list(self.folder.glob('[0-9]*.json'))) + 1:06}.json")

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other threads and processes out of the session. Raise `LabError` if one of them is in it."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock").acquire(blocking=False)
        except Timeout:
            raise LabError(BUSY) from None
        with lock:
            yield
