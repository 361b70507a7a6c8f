"""Freeze published runs as a named split, which pins each scene by its hash."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from refscene.errors import RunError, SetError, plural
from refscene.observe.protocol import Lock
from refscene.observe.split import Failure, FrozenSet, Member
from refscene.pipeline.run import BUNDLE, LOCK
from refscene.pipeline.runner import ZONES, claimed
from refscene.pipeline.stage import Progress, within
from refscene.sets.duplicates import near_duplicates
from refscene.sets.reference import Reference
from refscene.sets.store import ReferenceStore
from refscene.storage.files import owner_only, user_path
from refscene.storage.hashing import changed_files

SPLITS = "splits"
DEVELOPMENT_NAMES = ("dev", "development", "train", "training", "val", "validation")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_NOT_VERSIONS = ("config", "files")


def freeze(
    store: ReferenceStore,
    split: str,
    *,
    development: bool = False,
    drop_duplicates: bool = False,
    folder: str | Path | None = None,
) -> Path:
    """Pin a store's scenes as a named split, and mark their runs so that they are never made again.

    A split is held out unless `development` is set, or it is named `dev`, `development`, `train`, `training`, `val` or
    `validation`. The scenes of a held-out split must be made with a secret key, one set of engines and one version of
    the code. Where either of two splits is held out, no scene of one may be a near-duplicate of a scene of the other.

    Args:
        store: The scenes to freeze.
        split: The split's name: up to 64 letters, digits, dots, hyphens and underscores.
        development: Whether the split is for development, whatever its name.
        drop_duplicates: Whether to leave out near-duplicates and list them as failed, in place of raising an error.
        folder: The folder of the split's file, which is also searched for other splits. By default it is
            `<output_root>/splits`.

    Returns:
        The path of the split's file, `<folder>/<split>.json`.

    Raises:
        SetError: The name is invalid or is that of a split with other scenes, a run is unfinished, no run passed, or
            the scenes break one of the rules above.
        RunError: A run has changed since it was published.
        ProtocolError: Two scenes of one family were made under different protocols.

    Examples:
        ```python
        path = refscene.freeze(refscene.ReferenceStore("held_out"), "test")
        frozen = refscene.ReferenceStore(path)
        ```
    """
    if not _NAME.fullmatch(split):
        raise SetError(f"'{split}' cannot name a split. Use up to 64 letters, digits, dots, hyphens and underscores.")
    store.require_finished()
    references = {scene_id: store[scene_id] for scene_id in sorted(store)}
    held_out = not development and split.lower() not in DEVELOPMENT_NAMES
    split_folders = list(dict.fromkeys(reference.run.output_root / SPLITS for reference in references.values()))
    path = (user_path(folder).resolve() if folder else split_folders[0]) / f"{split}.json"
    protocols = _protocols(references.values())
    if held_out:
        _require_keyed(references.values(), split)
        _require_alike(references.values())
    for reference in references.values():
        if changed := changed_files(reference.run.folder, within(reference.run.record.files, ZONES)):
            raise RunError(f"{reference.run.folder} is not as it was published: {', '.join(changed)} changed.")
    with owner_only():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / LOCK):  # two splits that are frozen at once must still see each other
            scenes = {scene_id: _member(reference, path.parent) for scene_id, reference in references.items()}
            others = sorted(
                {other for searched in (path.parent, *split_folders) for other in searched.glob("*.json")} - {path}
            )
            dropped = _duplicates(scenes, others, held_out, drop_duplicates)
            frozen = FrozenSet(
                split=split,
                held_out=held_out,
                protocols=protocols,
                scenes={scene_id: member for scene_id, member in scenes.items() if scene_id not in dropped},
                failed=[*store.failed, *dropped.values()],
            )
            if path.exists() and FrozenSet.read(path) != frozen:
                raise SetError(
                    f"The split {split} is already frozen with other scenes, in {path}. Choose another name."
                )
            for scene_id in frozen.scenes:
                _mark(references[scene_id], split)
            frozen.write(path)
    return path


def _member(reference: Reference, folder: Path) -> Member:
    record = reference.record
    return Member(
        family=record.family,
        seed=record.seed,
        secret_fingerprint=record.secret_fingerprint,
        folder=Path(os.path.relpath(reference.run.folder, folder)).as_posix(),
        bundle_sha256=reference.sha256,
        theta=record.theta,
    )


def _mark(reference: Reference, split: str) -> None:
    with claimed(reference.run.folder, Progress()):
        Reference.open(reference.run.folder / BUNDLE, reference.sha256)  # it may have been made again meanwhile
        reference.run.mark("frozen", split)


def _protocols(references: Iterable[Reference]) -> dict[str, Lock]:
    """Return each family's protocol lock, and refuse a family whose scenes disagree on it."""
    first: dict[str, Reference] = {}
    for reference in references:
        other = first.setdefault(reference.record.family, reference)
        other.record.protocol.require_same(reference.record.protocol, str(other.run.folder), str(reference.run.folder))
    return {family: reference.record.protocol for family, reference in first.items()}


def _require_keyed(references: Iterable[Reference], split: str) -> None:
    if unkeyed := [reference for reference in references if not reference.record.secret_fingerprint]:
        raise SetError(
            f"The split {split} cannot be held out: {len(unkeyed)} of its scenes, such as {unkeyed[0].run.folder}, "
            "had no key, so anybody can find their θ by trying seeds. Make them with secret_file=PATH (see refscene "
            "keygen), or freeze them with --development."
        )


def _require_alike(references: Iterable[Reference]) -> None:
    """Refuse scenes that mix engines or versions of the code, or that repeat one seed and θ."""
    seen: dict[str, dict[str, Path]] = defaultdict(dict)
    draws: dict[object, Path] = {}
    for reference in references:
        folder, record, run = reference.run.folder, reference.record, reference.run.record
        facts = {"engines": " and ".join(record.engines), "versions of refscene": run.versions["refscene_source"]}
        for name, value in run.stages["validate"].inputs.items():
            if name not in _NOT_VERSIONS:
                facts[f"versions of {record.family}'s code" if name == "code" else f"versions of {name}"] = value
        facts[f"versions of {record.family}'s code for {record.renderer}"] = run.stages["render"].inputs["code"]
        for name, value in facts.items():
            seen[name].setdefault(value, folder)
            if len(seen[name]) > 1:
                found = " and ".join(f"{value[:24]} in {folder}" for value, folder in seen[name].items())
                raise SetError(f"A held-out split cannot mix {name}: {found}. Make them all with one command.")
        twin = draws.setdefault((record.family, record.secret_fingerprint, record.seed, *record.theta.items()), folder)
        if twin != folder:
            raise SetError(
                f"{twin} and {folder} have one seed and θ, which would count twice. Name one sweep's folder."
            )


def _duplicates(scenes: dict[str, Member], splits: list[Path], held_out: bool, drop: bool) -> dict[str, Failure]:
    """Return the near-duplicates of other splits' scenes to drop, or raise if they cannot be dropped.

    A development split is checked too, since its answers would give away those of a held-out split.
    """
    found = {}
    for other in map(FrozenSet.read, splits):
        for scene_id, twin in near_duplicates(scenes, other.scenes).items() if held_out or other.held_out else ():
            scene = scenes[scene_id]
            message = f"is a near-duplicate of {twin.family} seed {twin.seed} in the split {other.split}"
            found[scene_id] = Failure(family=scene.family, seed=scene.seed, cause="near_duplicate", message=message)
    if found and (not drop or len(found) == len(scenes)):
        first = next(iter(found.values()))
        mend = "Use other seeds"
        if len(found) < len(scenes):
            mend += ", or --drop-duplicates to freeze the rest"
        raise SetError(
            f"{len(found)} of {plural(len(scenes), 'scene')} would repeat another split: "
            f"{first.family} seed {first.seed} "
            f"{first.message}. {mend}."
        )
    return found
