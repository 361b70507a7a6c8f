"""The speed of episodes, what recording adds to it, and memory over a long episode.

python benchmarks/episodes.py [speed] [recording] [memory]
"""

import sys
import tempfile
import time
from pathlib import Path

from peak import seconds_and_megabytes

import refscene
from refscene.episodes.simulator import Simulator
from refscene.pipeline.episode_scenes import prepare_scene, run_for
from refscene.pipeline.stage import Progress

RUN = [sys.executable, str(Path(__file__).parents[1] / "run.py")]
BENCHMARK, RECORD = (f"extension.extension_cfg_dict.{name}" for name in ("benchmark", "record"))


def simulator(root, *overrides):
    config = refscene.load_config("engine=mujoco", f"output_root={root}", *overrides)
    sim = Simulator(prepare_scene(config, run_for(config, None, Progress()), Progress()), config.extension)
    sim.folder = Path(tempfile.mkdtemp(dir=root))
    (config.output_root / "recordings" / sim.folder.name).mkdir(parents=True)
    return sim


def timed(sim, episode):
    start = time.perf_counter()
    return sim.play(episode, sim.extensions[0]).duration_s, time.perf_counter() - start


def bare_speed(sim):
    """Return how many times faster than real time the engine's steps alone are, under an episode's commands."""
    spent, load = [0.0], sim.world._load

    def timing():
        simulation = load()
        step = simulation.step

        def timed_step():
            start = time.perf_counter()
            step()
            spent[0] += time.perf_counter() - start

        simulation.step = timed_step
        return simulation

    sim.world._load = timing
    return timed(sim, 1)[0] / spent[0]


def speed(root):
    for family in ("kitchen", "tabletop"):
        for policy in ("expert", "random"):
            with simulator(
                root, f"family={family}", "extension=benchmark", f"{BENCHMARK}.policy.stereotype={policy}"
            ) as sim:
                timed(sim, 0)  # starts the policy's process
                simulated, real = map(sum, zip(*(timed(sim, n) for n in range(1, 11)), strict=True))
                bare = bare_speed(sim)
            print(f"{family}, {policy}: {simulated / real:.0f} times real time; the engine's steps alone, {bare:.0f}.")


def recording(root):
    for products in ("[]", "[video,preview_video]", "[hdf5,video,preview_video]"):
        common = ("extension=record", f"{RECORD}.postprocess_list={products}")
        with simulator(root, *common) as recorded, simulator(root, *common, f"+{RECORD}.enable=false") as plain:
            frames = plain.get_enabled_extension("data_collect").observers
            plain._ticks.append(lambda: frames.observe() if plain.world.steps % 12 == 0 else None)  # noqa: B023
            pairs = [[timed(sim, episode)[1] for sim in (recorded, plain)] for episode in range(3)]
        with_it, without = map(min, zip(*pairs, strict=True))
        print(f"Recording three cameras with {products}: {with_it / without - 1:+.0%} on {without:.1f} s an episode.")


def memory(root):
    peaks = []
    for seconds in (1, 10, 100):  # the first makes the scene
        overrides = [
            f"{BENCHMARK}.policy.stereotype=random",
            f"{BENCHMARK}.timeout_per_episode={seconds}",
            f"{RECORD}.postprocess_list=[hdf5,video,preview_video]",
            f"{RECORD}.record_observer_names=[robot,workspace]",
            f"{BENCHMARK}.required_observer_names=[robot]",
        ]
        command = [*RUN, "engine=mujoco", "extension=record", f"output_root={root}", *overrides]
        peaks.append(seconds_and_megabytes(command)[1])
    print(f"A recorded episode of 100 s takes {peaks[2]:.0f} MB, {peaks[2] / peaks[1]:.2f} times one of 10 s.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, recording, memory)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](folder)
