"""Take one config through its stages: skip those that are up to date, and never leave a publication half replaced."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from refscene.config.run_config import RunConfig
from refscene.errors import ConfigError, GateError, RefsceneError, RunError
from refscene.pipeline.formats import RunRecord, StageRecord
from refscene.pipeline.provenance import git_commit, platform_versions
from refscene.pipeline.reporting import write_report
from refscene.pipeline.run import ATTEMPT, BUNDLE, CONFIG, LOCK, OBSERVATION, RECORD, REPORT, SET_ASIDE, Run
from refscene.pipeline.stage import Job, Progress, Stage, within
from refscene.pipeline.stages import STAGES, stages_until
from refscene.storage.files import (
    SCRATCH_PREFIX,
    link_or_copy,
    owner_only,
    remove,
    scratch_folder,
    user_path,
    write_text,
)
from refscene.storage.hashing import changed_files, differences, hash_data, hash_tree
from refscene.storage.swap import finish_swap, swap_in

ZONES = ("hidden", BUNDLE, OBSERVATION)
"""The folders of a run that stages write to. All but the first exist only once the run is published."""


def make_scene(config: RunConfig, folder: str | Path | None = None, progress: Progress | None = None) -> Run:
    """Make a scene by running the stages up to `config.until`: sample, validate, render and publish.

    A stage that is up to date is skipped, so calling this again is cheap, and resumes a run that was killed.

    Args:
        config: The config, from `load_config`.
        folder: Where to make the run. By default it is `config.folder`.
        progress: A `refscene.pipeline.stage.Progress` to report to. By default nothing is shown.

    Returns:
        The run, from which θ, the USD and the published packages can be read.

    Raises:
        GateError: The scene failed a gate. The error's `folder` is the failed run, which has a report.
        ConfigError: The config gives an impossible scene, or the folder is unwritable or holds something else.
        UnavailableError: An engine or the render back end does not work on this machine.
        RunError: The folder's `run.json` is damaged, or the run is frozen and its files have changed.

    Examples:
        ```python
        import refscene

        run = refscene.make_scene(refscene.load_config("seed=7", "renderer=draft"))
        print(run.theta, run.usd, run.observations["two_views-none"])
        ```
    """
    root, progress = user_path(folder) if folder else config.folder, progress or Progress()
    with privately(config, root):
        return _make(config, root, stages_until(config.until), progress)


@contextmanager
def privately(config: RunConfig, folder: Path) -> Iterator[None]:
    """Under a secret key, make the folder and the cache private to their owner. Their parents stay as they are."""
    if not config.secret:
        yield
        return
    for private in (folder, config.cache_folder):
        with _writing(private):
            private.mkdir(0o700, parents=True, exist_ok=True)
            private.chmod(0o700)
    with owner_only():
        yield


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(f"{folder} cannot be written: {error.strerror}. Choose another output_root.") from error


def _make(config: RunConfig, root: Path, stages: tuple[Stage, ...], progress: Progress) -> Run:
    for stage in stages:  # an engine or a back end that is missing should stop the run before any work
        stage.environment(config)
    if config.until in ("render", "publish"):
        config.renderer.require(config.cache_folder)
    with claimed(root, progress):
        main = _Workplace(root, config, progress)
        if splits := Run(root).marks("frozen"):
            return _keep_frozen(main, stages, splits)
        main.set_edits_aside()
        published = any((root / zone).exists() for zone in ZONES[1:])
        if published and within(main.found, ZONES) != within(main.record.files, ZONES):
            stages = STAGES  # whatever `until` says, a damaged publication must not pass as a whole one
        if not published or all(map(main.is_current, stages)):
            return main.advance(stages)
        return _redo_published(main, stages)


@contextmanager
def claimed(root: Path, progress: Progress) -> Iterator[None]:
    """Hold a folder's lock, and first wait for any other process that holds it."""
    lock = FileLock(root / LOCK)
    with _writing(root), suppress(Timeout):
        root.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    if not lock.is_locked:
        progress.note(f"Waiting for another process that is working on {root}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _keep_frozen(main: "_Workplace", stages: tuple[Stage, ...], splits: list[str]) -> Run:
    """Leave a frozen run as it is, under newer code too, provided that its files still have their hashes."""
    frozen = f"{main.folder} is frozen in the split {', '.join(splits)}"
    if changes := differences(within(main.record.files, ZONES), main.found):
        raise RunError(
            f"{frozen}, so it cannot be made again, and its files changed: {', '.join(changes[:5])}. "
            "Restore it from a copy, or use another output_root."
        )
    newer = dict.fromkeys(
        name
        for stage in stages
        for name, value in main.inputs(stage).items()
        if main.record.stages[stage.name].inputs.get(name) != value
    )
    since = f" What has changed since it was made: {', '.join(newer)}." if newer else ""
    main.progress.note(f"{frozen}, and is kept as it is. Its files still have their hashes.{since}")
    return Run(main.folder)


def _redo_published(main: "_Workplace", stages: tuple[Stage, ...]) -> Run:
    """Remake a published run in `attempt/`, and replace the publication only once every stage has passed."""
    folder, before = main.folder / ATTEMPT, main.record
    if not (folder / RECORD).exists():
        remove(folder)
        with scratch_folder(main.folder) as scratch:
            for name in _without(main.found, STAGES[-1].writes):
                link_or_copy(main.folder / name, scratch / ATTEMPT / name)
            before.write(scratch / ATTEMPT / RECORD)
            (scratch / ATTEMPT).rename(folder)
    attempt = _Workplace(folder, main.config, main.progress)
    main.save(status="failed", cause="unfinished", message=None)
    try:
        run = attempt.advance(stages)
    except Exception:
        main.save(**attempt.record.model_dump(include={"reached", "cause", "message"}))
        main.progress.note(f"The earlier publication in {main.folder} is kept, with its ground truth.")
        raise
    if attempt.record.reached != STAGES[-1].name:
        before.write(main.folder / RECORD)
        main.progress.note(f"The earlier publication in {main.folder} stays until this attempt is published.")
        return run
    swap_in(folder, main.folder, (*ZONES, CONFIG, REPORT, RECORD))
    return Run(main.folder)


class _Workplace:
    """A folder that is laid out as a run, with its record."""

    def __init__(self, folder: Path, config: RunConfig, progress: Progress) -> None:
        self.folder, self.config, self.progress = folder, config, progress
        finish_swap(folder)
        if (folder / RECORD).exists():
            try:
                self.record = Run(folder).record
            except RunError as error:
                raise RunError(f"{error} Or move {folder} away, and the scene will be made anew.") from error
            if self.record.config_sha256 != config.sha256:
                raise ConfigError(f"{folder} holds the run of another config. Choose another folder.")
        elif taken := [name for name in (*ZONES, CONFIG, REPORT, ATTEMPT) if (folder / name).exists()]:
            raise ConfigError(
                f"{folder} has no {RECORD}, so it is not a run, and its {taken[0]} would be lost. Move it away."
            )
        else:
            self.record = RunRecord(
                status="failed",
                reached=STAGES[0].name,
                cause="unfinished",
                family=config.family.name,
                seed=config.seed,
                scene_id=config.scene_id,
                config_sha256=config.sha256,
                stages={},
                files={},
                versions={},
                git_commit=None,
            )
        for leftover in [*folder.glob(f"{SCRATCH_PREFIX}*"), *folder.glob(f"hidden/{SCRATCH_PREFIX}*")]:
            remove(leftover)
        self.found = hash_tree(folder, ZONES)
        """The hashes of the files that are in `ZONES` on disk, whatever the record says."""

    def save(self, **changes: Any) -> None:
        self.record = self.record.model_copy(update=changes)
        self.record.write(self.folder / RECORD)

    def set_edits_aside(self) -> None:
        """Keep a copy of each file that someone edited, since it will be made again, and move out any they added."""
        unfinished = (
            s for s in STAGES if s.name in self.record.stages and self.record.stages[s.name].status == "failed"
        )
        found = _without(self.found, tuple(entry for stage in unfinished for entry in stage.writes))
        if CONFIG in self.record.files:
            found |= hash_tree(self.folder, [CONFIG])
        edits = {name: digest for name, digest in found.items() if digest != self.record.files.get(name)}
        kept = self.folder / SET_ASIDE / hash_data(edits)[:8]
        for name in edits:
            if not (kept / name).exists():
                link_or_copy(self.folder / name, kept / name)
            if name not in self.record.files:
                (self.folder / name).unlink()
                del self.found[name]
        if edits:
            self.progress.note(f"Not as refscene wrote it, so set aside in {kept}: {', '.join(edits)}")

    def inputs(self, stage: Stage) -> dict[str, str]:
        """Return all that a stage's outputs depend on: hashes of its config, files and code, and library versions."""
        return {
            "config": self.config.digest(stage.keys),
            "files": hash_data(within(self.found, stage.reads)),
            "code": stage.code(self.config),
            **stage.environment(self.config),
        }

    def is_current(self, stage: Stage) -> bool:
        """Say whether a stage passed with the present inputs, and its outputs still have their hashes."""
        record = self.record.stages.get(stage.name)
        return (
            record is not None
            and record.status == "passed"
            and record.inputs == self.inputs(stage)
            and within(self.found, stage.writes) == within(self.record.files, stage.writes)
        )

    def advance(self, stages: tuple[Stage, ...]) -> Run:
        """Run those of the stages that are not up to date, and record the outcome, whether it passes or fails."""
        before = self.record
        try:
            for stage in stages:
                if self.is_current(stage):
                    self.progress.done(stage.name, None)
                else:
                    self._execute(stage)
        except Exception as error:
            if isinstance(error, RefsceneError):
                error.folder = self.folder
            cause = "gate" if isinstance(error, GateError) else "error"
            with suppress(OSError):  # on a full disk the record still says `unfinished`
                self._drop_stale(STAGES[STAGES.index(stage) + 1 :])
                self._close(status="failed", cause=cause, message=str(error) or type(error).__name__)
            raise
        later = STAGES[len(stages) :]
        if self.record != before:
            self._drop_stale(later)
        if before != self.record or before.status != "passed" or changed_files(self.folder, self._pages(before)):
            passed = [s.name for s in later if s.name in self.record.stages and self.is_current(s)]
            reached = passed[-1] if passed else stages[-1].name
            self._close(status="passed", reached=reached, cause=None, message=None)
        return Run(self.folder)

    def _execute(self, stage: Stage) -> None:
        self.progress.doing(stage.name, "")
        inputs, start = self.inputs(stage), time.perf_counter()
        self.save(
            status="failed",
            reached=stage.name,
            cause="unfinished",
            message=None,
            stages=self.record.stages | {stage.name: StageRecord(status="failed", inputs=inputs)},
            versions=self.record.versions | platform_versions(self.config.engines) | stage.environment(self.config),
            git_commit=git_commit(),
        )
        self._clear(stage)
        failure = None
        with scratch_folder(self.folder) as scratch:
            out = scratch / "out"
            (out / ZONES[0]).mkdir(parents=True)
            try:
                stage.work(Job(self.config, Run(self.folder), out, lambda text: self.progress.doing(stage.name, text)))
            except GateError as error:
                failure = error
            written = hash_tree(out, stage.writes)
            swap_in(out, self.folder, stage.writes)
        seconds = round(time.perf_counter() - start, 2)
        self.found |= written
        outcome = StageRecord(status="failed" if failure else "passed", inputs=inputs, seconds=seconds)
        self.save(stages=self.record.stages | {stage.name: outcome}, files=self.record.files | written)
        if failure:
            raise failure
        self.progress.done(stage.name, seconds)

    def _clear(self, stage: Stage) -> None:
        for entry in reversed(stage.writes):
            remove(self.folder / entry)
        self.found = _without(self.found, stage.writes)
        self.record = self.record.model_copy(update={"files": _without(self.record.files, stage.writes)})

    def _drop_stale(self, later: tuple[Stage, ...]) -> None:
        """Remove the outputs of later stages whose inputs have changed, so that they never lie beside newer files."""
        for stage in later:
            if stage.name in self.record.stages and not self.is_current(stage):
                self._clear(stage)
                self.save(stages={name: s for name, s in self.record.stages.items() if name != stage.name})

    @staticmethod
    def _pages(record: RunRecord) -> dict[str, str]:
        """Return the recorded hashes of `config.yaml` and `report.html`."""
        return {name: record.files.get(name, "") for name in (CONFIG, REPORT)}

    def _close(self, **changes: Any) -> None:
        """Write the config and the report, and save the record with these changes."""
        # Extensions use a run, and are no part of it.
        data = {key: value for key, value in self.config.data.items() if key != "extension"}
        write_text(
            self.folder / CONFIG, yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False, default_flow_style=None)
        )
        write_report(Run(self.folder), self.record.model_copy(update=changes))
        files = self.record.files | hash_tree(self.folder, (CONFIG, REPORT))
        self.save(**changes, files=dict(sorted(files.items())))


def _without(files: dict[str, str], entries: tuple[str, ...]) -> dict[str, str]:
    dropped = within(files, entries)
    return {name: digest for name, digest in files.items() if name not in dropped}
