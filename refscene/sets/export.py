"""Copy one condition's packages for an agent, with nothing in a name, an order or a date that tells their seeds."""

import os
import secrets
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from refscene.errors import SetError, plural
from refscene.observe.conditions import Condition
from refscene.observe.observation import Observation
from refscene.observe.package import MANIFEST
from refscene.sets import task
from refscene.sets.adding import add_condition
from refscene.sets.answer_key import ANSWER_KEYS, SHEET, Answer, AnswerKey, ExportSheet
from refscene.sets.reference import Reference
from refscene.sets.store import ReferenceStore
from refscene.storage.files import owner_only, scratch_folder, user_path

_DATE = 946_684_800
"""The date of every exported file: 2000-01-01, since a zip archive holds no date before 1980."""


@dataclass(frozen=True)
class Export:
    """The result of `export`: its folder, its answer key's path, its packages' ids, and any warnings."""

    folder: Path
    answer_key: Path
    ids: list[str]
    warnings: list[str]


def export(
    store: ReferenceStore,
    condition: str,
    to: str | Path,
    answer_key: str | Path | None = None,
    *,
    secret_file: str | Path | None = None,
    config_dir: str | Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Export:
    """Copy one condition's packages to a folder for an agent, and write the answer key elsewhere.

    The packages get random ids, and nothing in their names, order or dates tells their seeds. The folder also gets
    the task's statement and the JSON Schemas of an answer. A run that has no package of the condition gets one, as from
    `add_condition`.

    Args:
        store: The scenes to export.
        condition: The name of the condition, such as `two_views-none`.
        to: The export's folder, which must be new or empty.
        answer_key: The path of the answer key, which holds θ. By default it is
            `<output_root>/answer_keys/<export id>.json`.
        secret_file: The scenes' key, if a package has to be added and the key is no longer where it was.
        config_dir: The folder of a family of your own, if a package has to be added.
        progress: Called as scenes are made ready, with the numbers that are done and that are to do.

    Returns:
        An object with the export's `folder`, the path of its `answer_key`, the packages' `ids`, and `warnings`, such
        as that the scenes were made without a secret key.

    Raises:
        ConfigError: `condition` is not the name of a condition, or cannot be added to a run.
        SetError: A run is unfinished, no run passed, `to` is not empty, or the answer key exists or would lie in `to`.
        RunError: A run has changed since it was published.

    Examples:
        ```python
        store = refscene.ReferenceStore("held_out/splits/test.json")
        exported = refscene.export(store, "two_views-none", "for_agent")
        print(exported.answer_key, exported.warnings)
        ```
    """
    parsed, folder, export_id = Condition.parse(condition), user_path(to).resolve(), _opaque()
    store.require_finished()
    references = dict(sorted((_opaque(), reference) for reference in store.values()))
    default = store.references[0].run.output_root / ANSWER_KEYS / f"{export_id}.json"
    key_path = user_path(answer_key).resolve() if answer_key else default
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetError(f"{folder} is not empty, and an agent would get what it holds. Export to a new folder.")
    if key_path.is_relative_to(folder):
        raise SetError(f"The answer key {key_path} would lie in the export, where the agent can read it.")
    if key_path.exists():
        raise SetError(f"{key_path} exists, and an answer key is never overwritten. Choose another path.")
    add_condition(store, condition, secret_file=secret_file, config_dir=config_dir, progress=progress)
    observations = {id: reference.observation(condition) for id, reference in references.items()}
    warnings = list(_warnings(store, parsed))
    held_out = store.held_out
    sheet = ExportSheet(export_id=export_id, condition=condition, held_out=held_out, packages=[*references])
    answers = {id: _answer(reference, condition, key_path.parent) for id, reference in references.items()}
    with scratch_folder(folder.parent) as scratch:
        _write(scratch / "export", sheet, observations)
        with owner_only():  # before the export appears, so that none is ever without its key and its marks
            AnswerKey(export_id=export_id, condition=condition, held_out=held_out, answers=answers).write(key_path)
            for reference in store.references:
                reference.run.mark("exported", condition)
        (scratch / "export").replace(folder)
    os.utime(folder, (_DATE, _DATE))
    return Export(folder, key_path, sheet.packages, warnings)


def _opaque() -> str:
    """Make a random id of letters alone, so that no spreadsheet takes it for a number or a date."""
    return "".join(secrets.choice("bcdfghjkmnpqrstvwxz") for _ in range(14))


def _answer(reference: Reference, condition: str, key_folder: Path) -> Answer:
    folder = Path(os.path.relpath(reference.run.folder, key_folder)).as_posix()
    record, revealable = reference.record_under(condition), reference.revealed_by(condition)
    return Answer(folder=folder, bundle_sha256=reference.sha256, record=record, revealable=revealable)


def _write(folder: Path, sheet: ExportSheet, observations: dict[str, Observation]) -> None:
    """Write the export in the order of its ids. Files are copied, since a hard link's inode leads back to its run."""
    for id, observation in observations.items():
        for name in (*observation.manifest.files, MANIFEST):
            target = folder / task.PACKAGES / id / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(observation.folder / name, target)
    sheet.write(folder / SHEET)
    for name, text in task.task_files(list(observations.values())).items():
        (folder / name).write_bytes(text.encode())
    for path in list(folder.rglob("*")):
        os.utime(path, (_DATE, _DATE))


def _warnings(store: ReferenceStore, condition: Condition) -> Iterator[str]:
    references, total = store.references, len(store)
    if unkeyed := sum(not reference.record.secret_fingerprint for reference in references):
        yield (
            f"This set is for development only. No key was used for {unkeyed} of {plural(total, 'scene')}, "
            "so an agent can find their "
            "θ by trying seeds. For a held-out set, see refscene keygen."
        )
    # Twins are meant to look the same, and a lab's evidence is not in its package.
    looks = {
        (reference.record.layout_id, reference.disclosure(str(condition)).observation_sha256)
        for reference in references
    }
    counts = Counter(sha256 for _, sha256 in looks)
    if not condition.lab and (alike := sum(count for count in counts.values() if count > 1)):
        yield (
            f"{alike} of the {total} packages are identical to another, so no agent can tell their θ apart. "
            "Use a -video, -probes or -lab condition, or a family whose scenes look different."
        )
    fuller = [
        [name for name in reference.run.marks("exported") if Condition.parse(name).tells_more_than(condition)]
        for reference in references
    ]
    if any(fuller):
        names = ", ".join(sorted({name for names in fuller for name in names}))
        yield (
            f"{sum(map(bool, fuller))} of {plural(total, 'scene')} had already been exported "
            f"with more disclosed ({names}). "
            "An agent that has seen that export can match the scenes, whatever their ids."
        )
    if store.failed:
        yield f"Left out, since they failed: {len(store.failed)} of {total + len(store.failed)} seeds."
