"""Find a run's packages: those that it was published with, and those that were added later.

An added package lies in `added/<bundle's hash>/<condition>/package`, beside its record. A run that is made again with
other bytes has another bundle, so what was added to the earlier one is no longer found.
"""

from pathlib import Path

from refscene.checks.record import Check
from refscene.observe.record import Disclosed
from refscene.scene.stored import Stored
from refscene.storage.hashing import hash_file

ADDED, PACKAGE, RECORD = "added", "package", "record.json"


class Added(Stored):
    """The record of an added package: what it discloses, and the checks that it passed."""

    package: Disclosed
    checks: list[Check]


class Revealed(Stored):
    """The keys of θ that some evidence reveals."""

    keys: list[str]


def added_folder(run: Path) -> Path | None:
    """Return the folder for what is added to a run as it is published now, or None if it is not published."""
    manifest = run / "bundle/manifest.json"
    return run / ADDED / hash_file(manifest)[:16] if manifest.is_file() else None


def packages_in(run: Path) -> dict[str, Path]:
    """Return the folder of each of a run's packages, by condition."""
    found = {path.parent.name: path.parent for path in sorted(run.glob("observation/*/manifest.json"))}
    added = sorted(folder.glob(f"*/{PACKAGE}")) if (folder := added_folder(run)) else []
    return found | {path.parent.name: path for path in added if path.parent.name not in found}
