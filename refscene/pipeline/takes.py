"""Run a config's extensions on its scene, in this process or in several. Each call is a take, with its own folders.

Run as a module, this file is the worker that plays a share of the episodes.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from refscene.config.run_config import RunConfig
from refscene.engines.registry import engine_versions
from refscene.episodes.extensions.benchmark import BenchmarkConfig
from refscene.episodes.simulator import EpisodeScene, Simulator
from refscene.episodes.tasks.results import EpisodeResult, episode_name
from refscene.episodes.tasks.take import SUMMARY, TAKE, Episodes, TakeRecord
from refscene.errors import ConfigError, EpisodeError, RefsceneError, UnavailableError, WorkerError
from refscene.pipeline.episode_scenes import engine_for, prepare_scene, run_for
from refscene.pipeline.provenance import platform_versions
from refscene.pipeline.run import Run
from refscene.pipeline.stage import Progress, episode_code
from refscene.processes.pool import in_workers
from refscene.processes.serving import serve
from refscene.processes.worker import Program, Worker
from refscene.storage.files import write_json

STAGE = "episodes"
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_episodes(config: RunConfig, folder: str | Path | None = None, progress: Progress | None = None) -> Episodes:
    """Run the episodes that a config's extensions ask for, such as a benchmark, a recording or a replay.

    The scene is made and validated first, unless the config names a stored run. Each call writes to a new folder under
    `<output_root>/episodes`, so no earlier result is overwritten.

    Args:
        config: A config with an extension enabled, as by `extension=benchmark`.
        folder: Where to make the scene's run. By default it is `config.folder`.
        progress: A `refscene.pipeline.stage.Progress` to report to. By default nothing is shown.

    Returns:
        The episodes of this call, with their results and summary.

    Raises:
        ConfigError: No extension is enabled, or the extensions' settings do not go together.
        GateError: The scene failed a gate.
        RunError: The stored run is missing, has not passed validation, or has changed since.
        UnavailableError: The engine does not work on this machine, or a worker could not start.
        EpisodeError: A worker process met an error that stops all the episodes.

    Examples:
        ```python
        import refscene

        episodes = refscene.run_episodes(refscene.load_config("seed=7", "engine=mujoco", "extension=benchmark"))
        print(episodes.summary.text())
        for result in episodes.results:
            print(result.episode, result.success, result.score)
        ```
    """
    progress, leader = progress or Progress(), config.extension.leader
    if not config.extension.enabled:
        raise ConfigError("No extension is enabled. Add extension=benchmark, record, replay or server.")
    workers = min(leader.workers, leader.episode_num) if isinstance(leader, BenchmarkConfig) else 1
    if workers > 1 and any(entry.stereotype == "server" for entry in config.extension.enabled.values()):
        raise ConfigError("The server serves one simulation, so it cannot go with several workers.")
    engine_for(config)
    run = run_for(config, folder, progress)
    with Simulator(prepared := prepare_scene(config, run, progress), config.extension) as sim:
        take = _claim(config, prepared)
        sim.folder = take.folder
        progress.doing(STAGE, "")
        try:
            if workers > 1:
                _in_workers(config, run, sim, workers, progress)
            else:
                with _on_signal(sim.interrupt):
                    for result in sim.run():
                        progress.doing(STAGE, _progress_line(result))
        finally:
            _close(config, take)
    if sim.interrupted and not (sim.leader and sim.leader.interrupted_as == "stopped"):
        if take.folder.exists():
            progress.note(f"The episodes so far are in {take.folder}")
        raise KeyboardInterrupt
    return take


@contextmanager
def _on_signal(end: Callable[[], None]) -> Iterator[None]:
    """Call `end` at the first Ctrl-C or SIGTERM, to stop between two steps. A second signal acts as usual."""
    on_main = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in _SIGNALS if on_main}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def interrupt(*_: object) -> None:
        end()
        restore()

    for number in usual:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        restore()


def _progress_line(result: EpisodeResult) -> str:
    detail = f": {result.detail}" if result.detail else ""
    if result.out_of_reach:
        detail += f" ({result.out_of_reach} poses were out of reach)"
    return f"{result.episode}: score {result.score:g} after {result.duration_s:.2f} s, {result.end_reason}{detail}"


def _roots(config: RunConfig) -> list[Path]:
    """List the folders in which a take gets a subfolder: `episodes` first, and then the extensions' own."""
    folders = [folder for extension in config.extension.enabled.values() for folder in extension.folders()]
    if len(set(folders)) < len(folders):
        raise ConfigError("Two extensions would write to one folder. Give each its own.")
    return list(dict.fromkeys([config.output_root / STAGE, *folders]))


def _claim(config: RunConfig, prepared: EpisodeScene) -> Episodes:
    """Make a take's folders, under the first number that is free in every root, so that no two takes ever mix."""
    roots = _roots(config)
    for root in roots:
        root.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folders = [root / f"{prepared.scene_id}-{number:03d}" for root in roots]
        if not any(folder.exists() for folder in folders):
            with suppress(FileExistsError):
                for folder in folders:
                    folder.mkdir()
                break
    engine = prepared.world.engine.name
    versions = platform_versions() | engine_versions(engine) | {"code": episode_code(config)}
    record = TakeRecord(
        scene_id=prepared.scene_id,
        engine=engine,
        extension=config.data["extension"],
        versions=versions,
        task=prepared.task.name,
    )
    record.write(folders[0] / TAKE)
    return Episodes(folders[0])


def _close(config: RunConfig, take: Episodes) -> None:
    """Write a take's summary, and remove its folders if nothing was written to them."""
    with suppress(OSError):  # on a full disk, the error that is already being raised says more
        if take.benchmarked:
            write_json(take.folder / SUMMARY, take.summary.model_dump(mode="json"))
        folders = [root / take.folder.name for root in _roots(config)]
        if [path.name for folder in folders for path in folder.iterdir()] == [TAKE]:
            (take.folder / TAKE).unlink()
            for folder in folders:
                folder.rmdir()


def _in_workers(config: RunConfig, run: Run, sim: Simulator, count: int, progress: Progress) -> None:
    assert sim.folder
    folder, workers = sim.folder, set[Worker]()
    paths = [str(Path(entry).absolute()) for entry in sys.path]
    job = {"config": config.data, "run": str(run.folder), "take": str(folder), "cwd": str(Path.cwd()), "path": paths}

    def interrupt() -> None:
        sim.interrupt()
        for worker in list(workers):
            worker.send_signal(signal.SIGTERM)

    def play(worker: Worker, episode: int) -> None:
        if sim.interrupted:
            return
        workers.add(worker)
        path = folder / f"{episode_name(episode)}.json"
        try:
            if message := worker.ask({"job": job, "episode": episode}, timeout_s=None):
                raise EpisodeError(message)
        except (WorkerError, UnavailableError) as error:
            if sim.interrupted:  # the signal killed the worker while it was starting
                return
            if worker.stopped or isinstance(error, UnavailableError):
                raise
            lost = {"success": False, "score": 0.0, "end_reason": "infrastructure", "detail": str(error)}
            EpisodeResult.model_validate({"episode": episode, "led_by": "benchmark", **lost}).write(path)
        progress.doing(STAGE, _progress_line(EpisodeResult.read(path)))

    with _on_signal(interrupt):
        in_workers([Program.of_module(__name__)] * count, list(sim.extensions[0].episodes()), play)


def _start_worker() -> Callable[[Any], str | None]:
    sims: list[Simulator] = []

    def play(request: dict[str, Any]) -> str | None:
        job = request["job"]
        try:
            if not sims:
                os.chdir(job["cwd"])
                sys.path += [folder for folder in job["path"] if folder not in sys.path]
                config = RunConfig.from_data(job["config"])
                sims.append(Simulator(prepare_scene(config, Run(Path(job["run"])), Progress()), config.extension))
                sims[0].folder = Path(job["take"])
                for number in _SIGNALS:
                    signal.signal(number, lambda *_: sims[0].interrupt())
            sims[0].play(request["episode"], sims[0].extensions[0])
        except (RefsceneError, OSError) as error:
            return str(error)
        return None

    return play


if __name__ == "__main__":
    serve(_start_worker)
