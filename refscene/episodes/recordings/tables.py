"""Append rows to the tables of an HDF5 file, in batches, so that memory does not grow with them."""

import zlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from refscene.scene.values import Array

_BATCH_ROWS = 128


class Tables:
    """A new HDF5 file whose tables grow row by row."""

    def __init__(self, path: Path) -> None:
        self.file = h5py.File(path, "w", locking=False, rdcc_nbytes=0)
        self._pending: dict[str, list[Any]] = defaultdict(list)
        self._tables: dict[str, Any] = {}

    def declare(self, name: str, like: Any, rows: int = _BATCH_ROWS, **options: Any) -> Any:
        """Return the table of a name. If it is new, create it for rows shaped as `like`, in chunks of `rows`."""
        if name not in self._tables:
            shape, kind = np.shape(like), np.asarray(like).dtype
            self._tables[name] = self.file.create_dataset(
                name,
                (0, *shape),
                kind,
                maxshape=(None, *(side or None for side in shape)),
                chunks=(rows, *(side or 1 for side in shape)),
                track_times=False,
                **options,
            )
        return self._tables[name]

    def add(self, group: str, row: Mapping[str, Any]) -> None:
        """Append each value of `row` to the table of its name under `group`."""
        for name, value in row.items():
            rows = self._pending[path := f"{group}/{name}"]
            rows.append(value)
            if len(rows) == _BATCH_ROWS:
                self._flush(path)

    def add_image(self, name: str, image: Array) -> None:
        """Append an image to a table. It is compressed here and not by HDF5, because zlib lets other threads run."""
        table = self.declare(name, image, rows=1, compression="gzip")
        table.resize(len(table) + 1, axis=0)
        table.id.write_direct_chunk((len(table) - 1, *[0] * image.ndim), zlib.compress(image.tobytes(), 1))

    def _flush(self, name: str) -> None:
        rows = np.array(self._pending.pop(name))
        table = self.declare(name, rows[0])
        table.resize(len(table) + len(rows), axis=0)
        if rows.size:
            table[-len(rows) :] = rows

    def close(self) -> None:
        try:
            for name in list(self._pending):
                self._flush(name)
        finally:
            self.file.close()
