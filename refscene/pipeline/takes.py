"""Run a config's extensions on its scene, in this process or in several. Each call is a take, with its own folders.

Run as a module, this file is the worker that plays a share of the episodes.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from refscene.config.run_config import RunConfig
from refscene.episodes.extensions.benchmark import BenchmarkConfig
from refscene.episodes.simulator import Simulator
from refscene.episodes.tasks.results import EpisodeResult, episode_name
from refscene.episodes.tasks.take import Episodes
from refscene.errors import ConfigError, EpisodeError, RefsceneError, UnavailableError, WorkerError
from refscene.pipeline.episode_scenes import engine_for, prepare_scene, run_for
from refscene.pipeline.run import Run
from refscene.pipeline.stage import Progress
from refscene.pipeline.take_folders import STAGE, open_take
from refscene.processes.pool import in_workers
from refscene.processes.serving import serve
from refscene.processes.worker import Program, Worker

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_episodes(config: RunConfig, folder: str | Path | None = None, progress: Progress | None = None) -> Episodes:
    """Run the episodes that a config's extensions ask for, such as a benchmark, a recording or a replay.

    The scene is made and validated first, unless the config names a stored run. Each call writes to a new folder under
    `<output_root>/episodes`, so no earlier result is overwritten. With `extension.resume=true`, a benchmark goes on
    in the last folder of the same command instead, and plays only the episodes that have no result that counts.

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
    earlier = (config.output_root / STAGE).glob("*") if config.extension.resume else ()
    return play_take(config, folder, progress or Progress(), earlier)


def play_take(
    config: RunConfig,
    folder: str | Path | None,
    progress: Progress,
    earlier: Iterable[Path],
    begun: Callable[[Episodes], None] = lambda take: None,
) -> Episodes:
    """Do the work of `run_episodes`.

    Args:
        config: A config with an extension enabled.
        folder: Where to make the scene's run.
        progress: What to report to.
        earlier: The folders of takes that may be resumed. The last of them that the same command began is.
        begun: Called with the take, before its first episode.
    """
    leader = config.extension.leader
    if not config.extension.enabled:
        raise ConfigError("No extension is enabled. Add extension=benchmark, record, replay or server.")
    workers = min(leader.workers, leader.episode_num) if isinstance(leader, BenchmarkConfig) else 1
    serves = any(entry.stereotype == "server" for entry in config.extension.enabled.values())
    if workers > 1 and serves:
        raise ConfigError("The server serves one simulation, so it cannot go with several workers.")
    engine_for(config)
    run = run_for(config, folder, progress)
    with Simulator(prepared := prepare_scene(config, run, progress), config.extension) as sim:
        can_resume = isinstance(leader, BenchmarkConfig) and not serves
        with open_take(config, prepared, earlier if can_resume else (), progress) as take:
            sim.folder, sim.kept = take.folder, {result.episode for result in take.results}
            begun(take)
            progress.doing(STAGE, "")
            if workers > 1:
                _in_workers(config, run, sim, workers, progress)
            else:
                with _on_signal(sim.interrupt):
                    for result in sim.run():
                        progress.doing(STAGE, _progress_line(result))
    if sim.interrupted and not (sim.leader and sim.leader.interrupted_as == "stopped"):
        if take.folder.exists():
            again = "\nTo go on, give the same command with extension.resume=true." if can_resume else ""
            progress.note(f"The episodes so far are in {take.folder}{again}")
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
        detail += f" (poses out of reach: {result.out_of_reach})"
    return f"{result.episode}: score {result.score:g} after {result.duration_s:.2f} s, {result.end_reason}{detail}"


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
