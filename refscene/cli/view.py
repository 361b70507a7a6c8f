"""`refscene view PATH`: a run's scene in the browser, with live physics, or a recorded episode. It writes nothing."""

import argparse
import io
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

from refscene import extras
from refscene.checks.record import require, show
from refscene.config.compose import adopt_folder
from refscene.config.run_config import RunConfig
from refscene.engines.registry import PACKAGES
from refscene.episodes.recordings.reader import Recording, find_recordings, load_recording
from refscene.errors import ConfigError, RunError
from refscene.pipeline.episode_scenes import run_of
from refscene.pipeline.run import RECORD, SCENE, Run, load_run
from refscene.report.tables import Table
from refscene.storage.files import user_path

if TYPE_CHECKING:
    from refscene.viewer.panel import Panel

_FRAME_S, _FRAMES_A_REFRESH = 1 / 30, 3
_MOST_LAG_S = 0.25
"""The most that the simulation may fall behind the clock. A slow machine runs in slow motion, and never races."""


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene view", description=__doc__)
    parser.add_argument("path", nargs="+", help="a run, or an episode's folder; of several, the newest is shown")
    parser.add_argument(
        "--run", help="an episode's scene, if that is not under ./outputs or a folder above the episode"
    )
    parser.add_argument("--port", type=int, default=8080, help="on 127.0.0.1; if it is taken, the next that is free")
    parser.add_argument("--engine", choices=list(PACKAGES), default="mujoco")
    parser.add_argument("--config-dir", help="where the code of a family of your own is")
    parser.add_argument("--self-test", action="store_true", help="work every control with no browser, and exit")
    options = parser.parse_args(arguments)
    if not 0 < options.port < 65536:
        raise ConfigError(f"--port {options.port} must be from 1 to 65535.")
    if options.config_dir:
        adopt_folder(options.config_dir)
    run, recording = _opened(_newest(options.path), options.run)
    run.require_scene()
    config = RunConfig.for_simulating(run.config_data, {"names": [options.engine]})
    with _server(options.port, run.folder.name) as server:
        from refscene.usd.read_visuals import read_visuals
        from refscene.viewer.live import RECORDING, Live
        from refscene.viewer.panel import Panel

        with closing(Live(run, config, recording)) as live:
            panel = Panel(server, live, read_visuals(run.usd))
            if options.self_test:
                _self_test(panel)
            else:
                if recording:
                    live.start_replay(RECORDING)
                    live.playing = False  # no browser says when it has drawn the scene, so the user starts it
                    live.status += " Press Play, or drag the Seek slider."
                print(f"Open http://127.0.0.1:{server.get_port()} in a browser. Ctrl-C ends it.", flush=True)
                with suppress(KeyboardInterrupt):
                    _keep_time(server, panel)
    return 0


def _newest(paths: list[str]) -> str:
    """Choose among the paths that a shell pattern gave: the newest, and a run with a scene before one without."""
    if len(paths) == 1:
        return paths[0]
    chosen = max(paths, key=lambda path: ((user_path(path) / SCENE).exists(), user_path(path).stat().st_mtime))
    print(f"Showing {chosen}, the newest of the {len(paths)} that were given.", file=sys.stderr)
    return chosen


def _opened(path: str, named_run: str | None) -> tuple[Run, Recording | None]:
    """Open a run, or a recorded episode together with the run on which it was recorded."""
    if (user_path(path) / RECORD).exists():
        return load_run(path), None
    if not find_recordings(path):
        raise RunError(f"{path} is neither a run nor a recorded episode.")
    recording = load_recording(path)
    return run_of(recording, named_run, [user_path("outputs"), *recording.folder.parents]), recording


@contextmanager
def _server(port: int, label: str) -> Iterator[Any]:
    extras.require("view", "The viewer")
    import viser

    with redirect_stdout(io.StringIO()):  # hides viser's banner
        server = viser.ViserServer("127.0.0.1", port, label, verbose=False)
    try:
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def _keep_time(server: Any, panel: "Panel") -> None:
    """Step the simulation in real time and redraw the scene, until the user interrupts."""
    live, owed_s, last, frame = panel.live, 0.0, time.monotonic(), 0
    while True:
        now = time.monotonic()
        owed_s, last, frame = min(owed_s + now - last, _MOST_LAG_S), now, frame + 1
        panel.handle_events()
        while live.playing and owed_s > live.simulation.dt:
            live.step()
            owed_s -= live.simulation.dt
        if not live.playing:
            owed_s = 0.0
        with server.atomic():
            panel.drawing.move(live.poses())
        if frame % _FRAMES_A_REFRESH == 0:
            panel.refresh()
        time.sleep(max(0.0, now + _FRAME_S - time.monotonic()))


def _self_test(panel: "Panel") -> None:
    from refscene.viewer.self_test import self_test

    checks = list(self_test(panel))
    rows = [
        (check.status.replace("_", " "), check.title, ", ".join(f"{c.name} {show(c.value)}" for c in check.criteria))
        for check in checks
    ]
    passed = sum(check.status == "passed" for check in checks)
    print(Table(f"{passed} of {len(checks)} passed", ("status", "control", "measured"), rows).text())
    require({"viewer": checks})
