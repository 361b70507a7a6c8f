"""Replace several entries of a folder together.

No portable call renames two folders at once, so a swap is ordered and journalled. Old entries leave last to
first, then new ones arrive first to last: whenever an entry is present, all that precede it are present and
belong to it. After a kill, `finish_swap` completes what was begun.
"""

from collections.abc import Sequence
from pathlib import Path

from refscene.storage.files import read_json, remove, write_json

_JOURNAL = ".swap.json"
_INCOMING = ".incoming"


def swap_in(source: Path, target: Path, entries: Sequence[str]) -> None:
    """Move `entries` from `source` to `target`, and delete `source`. An entry that `source` lacks is removed."""
    remove(target / _INCOMING)
    source.rename(target / _INCOMING)
    write_json(target / _JOURNAL, {"entries": list(entries), "cleared": False})
    finish_swap(target)


def finish_swap(target: Path) -> None:
    """Complete the swap that the journal in `target` records, if there is one, and clear away what is left."""
    incoming = target / _INCOMING
    if (target / _JOURNAL).exists():
        journal = read_json(target / _JOURNAL)
        if not journal["cleared"]:
            for entry in reversed(journal["entries"]):
                remove(target / entry)
            write_json(target / _JOURNAL, journal | {"cleared": True})
        for entry in journal["entries"]:
            if (incoming / entry).exists():
                (target / entry).parent.mkdir(parents=True, exist_ok=True)
                (incoming / entry).rename(target / entry)
        (target / _JOURNAL).unlink()
    remove(incoming)
