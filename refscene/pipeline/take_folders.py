"""The folders of a take: make new ones, or go on in those of a take that the same command began."""

import fcntl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from refscene.config.run_config import RunConfig
from refscene.engines.registry import engine_versions
from refscene.episodes.simulator import EpisodeScene
from refscene.episodes.tasks.results import episode_name
from refscene.episodes.tasks.take import SUMMARY, TAKE, Episodes, TakeRecord
from refscene.errors import ConfigError, RunError, plural
from refscene.pipeline.code_digest import code_digest
from refscene.pipeline.provenance import platform_versions
from refscene.pipeline.stage import Progress, episode_code
from refscene.storage.files import remove, write_json

STAGE = "episodes"


@contextmanager
def open_take(
    config: RunConfig, prepared: EpisodeScene, earlier: Iterable[Path], progress: Progress
) -> Iterator[Episodes]:
    """Hold a take for this process alone, and write its summary at the end.

    It is the last of the takes in `earlier` that the same command began with the same code, or else a new one.
    """
    engine, roots = prepared.world.engine.name, _roots(config)
    imported = [Path(name).stem if name.endswith(".py") else name for name in config.extension.imports]
    record = TakeRecord(
        scene_id=prepared.scene_id,
        engine=engine,
        extension=config.data["extension"],
        extension_sha256=config.extension.sha256,
        imports_sha256=code_digest(tuple(f"{name}.*" for name in imported), ("refscene",)),
        versions=platform_versions() | engine_versions(engine) | {"code": episode_code(config)},
        task=prepared.task.name,
    )
    resumed = _last_like(record, earlier, progress)
    take = resumed or _claim(roots, record)
    folders = [root / take.folder.name for root in roots]
    with (take.folder / TAKE).open("r+b") as held:
        try:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RunError(f"Another command is still playing {take.folder}. Let it end first.") from error
        if resumed:
            progress.note(f"Going on with {take.folder.name}: {plural(_keep_counted(take, folders), 'episode')} kept.")
        try:
            yield take
        finally:
            _close(take, folders)


def _roots(config: RunConfig) -> list[Path]:
    """List the folders in which a take gets a subfolder: `episodes` first, and then the extensions' own."""
    folders = [folder for extension in config.extension.enabled.values() for folder in extension.folders()]
    if len(set(folders)) < len(folders):
        raise ConfigError("Two extensions would write to one folder. Give each its own.")
    return list(dict.fromkeys([config.output_root / STAGE, *folders]))


def _last_like(record: TakeRecord, folders: Iterable[Path], progress: Progress) -> Episodes | None:
    """Find the last take of the same command. One that other code or libraries played is not resumed."""
    same_scene = [folder for folder in folders if folder.name.rpartition("-")[0] == record.scene_id]
    for folder in sorted(same_scene, key=lambda folder: (len(folder.name), folder.name), reverse=True):
        with suppress(RunError):
            found = Episodes(folder).record
            if (found.engine, found.extension_sha256) == (record.engine, record.extension_sha256):
                if (found.versions, found.imports_sha256) == (record.versions, record.imports_sha256):
                    return Episodes(folder)
                progress.note(f"{folder.name} was played with other code or libraries, so a new take is begun.")
                return None
    if same_scene:
        progress.note("No earlier take of this scene has the same `extension` config, so a new one is begun.")
    return None


def _keep_counted(take: Episodes, folders: list[Path]) -> int:
    """Remove all that belongs to episodes with no result that counts, and return the number of those that stay."""
    kept = {episode_name(result.episode) for result in take.results if result.counts}
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.glob("episode_*"):
            if path.name.partition(".")[0] not in kept:
                remove(path)
    return len(kept)


def _claim(roots: list[Path], record: TakeRecord) -> Episodes:
    """Make a take's folders, under the first number that is free in every root, so that no two takes ever mix."""
    for root in roots:
        root.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folders = [root / f"{record.scene_id}-{number:03d}" for root in roots]
        if not any(folder.exists() for folder in folders):
            with suppress(FileExistsError):
                for folder in folders:
                    folder.mkdir()
                break
    record.write(folders[0] / TAKE)
    return Episodes(folders[0])


def _close(take: Episodes, folders: list[Path]) -> None:
    """Write a take's summary, and remove its folders if nothing was written to them."""
    with suppress(OSError):  # on a full disk, the error that is already being raised says more
        if take.benchmarked:
            write_json(take.folder / SUMMARY, take.summary.model_dump(mode="json"))
        if [path.name for folder in folders for path in folder.iterdir()] == [TAKE]:
            (take.folder / TAKE).unlink()
            for folder in folders:
                folder.rmdir()
