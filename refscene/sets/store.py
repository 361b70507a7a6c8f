"""Collect the published scenes of runs, sweeps, folders of runs and frozen sets."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from refscene.errors import RunError, SetError
from refscene.observe.split import Failure, FrozenSet
from refscene.pipeline.run import BUNDLE, RECORD, Run
from refscene.sets.reference import MANIFEST, Reference
from refscene.storage.files import user_path
from refscene.sweeps import record as sweeps


class ReferenceStore(Mapping[str, Reference]):
    """A read-only mapping from scene id to `Reference`, for a set of published scenes.

    Every bundle's hashes and protocol lock are checked when the store is made. A scene's parts are checked when it is
    looked up.

    Args:
        *paths: The folders of runs, sweeps or bare bundles, folders that hold runs, or the files of frozen sets.

    Raises:
        RunError: A path is none of those, or a bundle has changed since it was published.
        ProtocolError: A scene was made under other rules than this version of refscene has.
        SetError: Two bundles are different versions of one scene.

    Examples:
        ```python
        store = refscene.ReferenceStore("held_out/splits/test.json")
        print(len(store), "scenes;", len(store.failed), "seeds failed")
        for scene_id, reference in store.items():
            print(scene_id, reference.theta)
        ```
    """

    def __init__(self, *paths: str | Path) -> None:
        self._references: dict[str, Reference] = {}
        self._failed: dict[Path | tuple[Path, int], Failure] = {}
        self.unfinished: dict[Path, str] = {}
        """The folders of the runs that are neither published nor failed, each with its state in words."""
        self.frozen: dict[Path, FrozenSet] = {}
        """The frozen sets among the paths, by the path of their file."""
        for path in paths:
            self._add(user_path(path).resolve())

    def __getitem__(self, scene_id: str) -> Reference:
        reference = self._references[scene_id]
        reference.scene  # noqa: B018, as reading the scene checks it
        return reference

    def __iter__(self) -> Iterator[str]:
        return iter(self._references)

    def __len__(self) -> int:
        return len(self._references)

    @property
    def references(self) -> list[Reference]:
        """Every reference in the store. Unlike `values()`, this does not read and check their scenes."""
        return list(self._references.values())

    @property
    def failed(self) -> list[Failure]:
        """The seeds that gave no scene, in order. Each has its `family`, `seed`, `cause` and `message`."""
        return sorted(self._failed.values(), key=lambda failure: (failure.family, failure.seed))

    @property
    def held_out(self) -> bool:
        """Whether every scene was made with a secret key, and no frozen set among the paths is for development."""
        keyed = all(reference.record.secret_fingerprint for reference in self.references)
        return keyed and all(frozen.held_out for frozen in self.frozen.values())

    def require_finished(self) -> None:
        """Raise `SetError` if a run is unfinished, or if the store has no scene."""
        if self.unfinished:
            folder, state = next(iter(self.unfinished.items()))
            others = f" So do {len(self.unfinished) - 1} more." if len(self.unfinished) > 1 else ""
            raise SetError(
                f"{folder} still has to be published: it {state}.{others} Run its command again, with until=publish."
            )
        if not self._references:
            raise SetError("None of these runs passed, so there is no scene.")

    def _add(self, path: Path) -> None:
        if path.is_file() and path.name not in (RECORD, sweeps.RECORD):
            return self._add_frozen(path)
        folder = path.parent if path.is_file() else path
        if (folder / sweeps.RECORD).exists():
            return self._add_sweep(sweeps.load_sweep(folder))
        if (folder / MANIFEST).exists() and (folder / "scene.json").exists():
            return self._keep(Reference.open(folder))
        patterns = (RECORD, f"*/{RECORD}", f"*/*/{RECORD}")
        if not (records := next(filter(None, (sorted(folder.glob(pattern)) for pattern in patterns)), None)):
            problem = "is not a run, a sweep, a folder of runs or a frozen set" if path.exists() else "does not exist"
            raise RunError(f"{path} {problem}.")
        for record in records:
            self._add_run(Run(record.parent))
        return None

    def _add_frozen(self, path: Path) -> None:
        frozen = self.frozen[path] = FrozenSet.read(path)
        for member in frozen.scenes.values():
            folder = Path(os.path.normpath(path.parent / member.folder))
            reference = Reference.open(folder / BUNDLE, member.bundle_sha256)
            frozen.protocols[member.family].require_same(reference.record.protocol, str(path), str(folder))
            self._keep(reference)
        self._failed |= {(path, index): failure for index, failure in enumerate(frozen.failed)}

    def _add_sweep(self, sweep: sweeps.Sweep) -> None:
        for entry, run, outcome in zip(sweep.record.runs, sweep.runs, sweep.outcomes, strict=True):
            if (run.folder / BUNDLE).exists() or outcome.status == "passed":
                self._add_run(run)
            elif outcome.cause == "unfinished" and not outcome.ended:
                self.unfinished[run.folder] = "has not finished"
            else:
                family = sweep.record.variants[entry.variant].config["family"]["name"]
                cause = outcome.ended or str(outcome.cause)
                self._failed[run.folder] = Failure(family=family, seed=entry.seed, cause=cause, message=outcome.message)

    def _add_run(self, run: Run) -> None:
        record = run.record
        if f"{BUNDLE}/{MANIFEST}" in record.files:
            self._keep(Reference.open(run.folder / BUNDLE))
        elif record.cause in ("gate", "error"):
            failure = Failure(family=record.family, seed=record.seed, cause=record.cause, message=record.message)
            self._failed[run.folder] = failure
        else:
            self.unfinished[run.folder] = "has not finished" if record.cause else f"stopped after {record.reached}"

    def _keep(self, reference: Reference) -> None:
        earlier = self._references.setdefault(reference.record.scene_id, reference)
        if earlier.sha256 != reference.sha256:
            raise SetError(f"{earlier.bundle} and {reference.bundle} are two versions of one scene. Name one of them.")
