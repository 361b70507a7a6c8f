"""Time the same work on another commit and on the working tree, one after the other.

python benchmarks/beside.py COMMIT [job] [quality] [rerun] [seed] [gymnasium] [videos] [picture]

Both sides use this Python and its libraries. Each gets its own output root, and its own cache of Dr.Jit's kernels.
The sides take turns at least twice, and the shorter time counts, since a shared machine's speed drifts.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from refscene.render.backend import works

TREE = Path(__file__).parents[1]
MAIN_JOB = ("family=kitchen", "seed=2611")
FURTHER_SEEDS = """
import statistics, sys, time, refscene
engine, first, root = sys.argv[1:]
config, times = refscene.load_config("experiment=dataset", engine, root), []
for seed in range(int(first), int(first) + 5):
    start = time.perf_counter()
    refscene.make_scene(config.with_seed(seed))
    times.append(time.perf_counter() - start)
print(statistics.median(times[1:]))
"""
UNDENOISED = """
import sys, numpy, refscene
config = refscene.load_config(*sys.argv[1:], "renderer.samples=64", "renderer.denoiser=none", "until=validate")
run, pictures = refscene.make_scene(config), {}
renderer = config.renderer.open(run.usd, config.cache_folder, config.threads)
for name, state in run.states.states.items():
    for camera in ("reference_match", "workspace"):
        for seed in (1, 2):
            sys.modules[type(renderer).__module__]._RENDER_SEED = seed
            pictures.setdefault(f"{name}/{camera}", []).append(renderer.render(camera, state.poses).rgb)
numpy.savez(config.output_root / "pictures.npz", **pictures)
"""
ONE_VIEW = """
import sys, refscene
config = refscene.load_config("seed=848", "until=sample", *sys.argv[1:])
renderer = config.renderer.open(refscene.make_scene(config).usd, config.cache_folder, config.threads)
renderer.render(next(iter(config.cameras)), {}).save(config.output_root, "view")
"""
STILLS = """
import sys, refscene
run = refscene.make_scene(refscene.load_config("until=render", "demo_views=false", "engine=mujoco", *sys.argv[1:]))
print(run.record.stages["render"].seconds)
"""
VIDEOS = """
import sys, time, refscene
from refscene.observe.bench.filming import make_videos
from refscene.observe.bench.running import Bench
from refscene.observe.labelled import LabelledScene
from refscene.observe.levels import LEVELS
config = refscene.load_config("until=sample", "engine=mujoco", *sys.argv[1:])
run, start = refscene.make_scene(config), time.perf_counter()
videos = make_videos(Bench(LabelledScene(run.scene, config.family.labels(run.scene))), run.usd, LEVELS["normal"])
print(time.perf_counter() - start, sum(map(len, videos.files.values())) / 1e6, len(videos.sheet.clips))
"""
GYMNASIUM = """
import sys, time, numpy
from refscene.gym import SceneEnv
env = SceneEnv(sys.argv[1], [sys.argv[-1]], cameras=sys.argv[2:-1], width=224)
random, spent = numpy.random.default_rng(0), 0.0
for episode in range(3):
    env.reset(options={"episode": episode})
    action, start = numpy.zeros(env.action_space.shape), time.perf_counter()
    for _ in range(100):
        action = (action + random.normal(0, 0.05, action.shape)).clip(-1, 1)
        env.step(action)
    spent += time.perf_counter() - start
print(spent / 300)
"""


@dataclass
class Side:
    """A copy of refscene's source, with a folder for all that it writes."""

    source: Path
    folder: Path

    def python(self, *arguments, root="runs"):
        """Run Python, and return its wall time, its peak memory in gigabytes and what it printed."""
        home = self.folder / root / "home"
        home.mkdir(parents=True, exist_ok=True)
        variables = os.environ | {
            "PYTHONPATH": str(self.source),
            "DRJIT_CACHE_DIR": str(home),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        command = [sys.executable, *arguments, f"output_root={self.folder / root}"]
        start = time.perf_counter()
        with subprocess.Popen(command, cwd=self.source, env=variables, stdout=subprocess.PIPE, text=True) as process:
            printed, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{' '.join(command)} failed in {self.source}")
        return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, printed

    def views(self, root):
        """Return the main job's pictures under an output root, by state and camera."""
        paths = sorted((self.folder / root).glob("kitchen/*/hidden/renders/*/*.png"))
        return {f"{path.parent.name}/{path.stem}": np.asarray(Image.open(path), float) for path in paths}


def row(work, theirs, ours, unit):
    print(f"| {work} | {theirs:.3g} {unit} | {ours:.3g} {unit} | {ours / theirs:.2f} |", flush=True)


def job(sides):
    for side in sides:  # once for each installation, Python and Numba compile the source
        side.python("run.py", *MAIN_JOB, "renderer=draft", "engine=mujoco", "demo_views=false", root="first")
    for backend in filter(works, ("scalar", "llvm", "cuda")):
        command = ("run.py", *MAIN_JOB, f"renderer.backend={backend}")
        runs = np.array(
            [[side.python(*command, root=root)[:2] for side in sides] for root in (backend, f"{backend}-2")]
        )
        row(f"the cold main job, {backend}", *runs[..., 0].min(axis=0), "s")
        row("its peak memory", *runs[..., 1].max(axis=0), "GB")


def quality(sides):
    """Hold both sides' views against the converged picture, which no denoiser has touched.

    That picture would take hours. But two independent pictures a and b stray from it independently, so the mean of
    (x - a)(x - b) estimates the squared error of x without bias. They take ten times as long as the job.
    """
    sides[0].python("-c", UNDENOISED, *MAIN_JOB, root="converged")
    converged = dict(np.load(sides[0].folder / "converged/pictures.npz"))
    for backend in filter(works, ("scalar", "llvm", "cuda")):
        for side in sides:
            side.python("run.py", *MAIN_JOB, f"renderer.backend={backend}", root=backend)
        for name, pair in converged.items():
            errors = [np.mean(np.prod(side.views(backend)[name] - pair, axis=0)) for side in sides]
            theirs, ours = 10 * np.log10(255**2 / np.array(errors))
            print(f"| PSNR of {name}, {backend} | {theirs:.1f} dB | {ours:.1f} dB | {ours - theirs:+.1f} dB |")


def rerun(sides):
    arguments = ("run.py", *MAIN_JOB, "renderer.backend=llvm")
    times = [[side.python(*arguments, root="llvm")[0] for side in sides] for _ in range(8)]
    row("an unchanged rerun", *map(statistics.median, zip(*times[1:], strict=True)), "s")


def seed(sides):
    for engine, engines in (("mujoco", "MuJoCo"), ("auto", "both engines")):
        command = ("-c", FURTHER_SEEDS, f"engine={engine}")
        printed = [[side.python(*command, str(first))[2] for side in sides] for first in (100, 200)]
        row(f"a further kitchen seed on {engines}", *np.array(printed, float).min(axis=0), "s")


def gymnasium(sides):
    for family, *cameras in (("kitchen", "workspace", "wrist_cam"), ("tabletop", "front_right", "wrist_cam")):
        printed = [[side.python("-c", GYMNASIUM, family, *cameras)[2] for side in sides] for _ in range(3)]
        row(f"a Gymnasium step of the {family} with two cameras", *1000 * np.array(printed, float).min(axis=0), "ms")


def videos(sides):
    """Hold a scene's videos against the other commit's two stills. A household stands against a tabletop's."""
    largest = ("family=household", "family.objects=5", "family.kinds=[bottle,can,carton,chest,cupboard]")
    for family, *others in (("family=kitchen",), ("family=tabletop", ("family=household", "seed=1000"), largest)):
        stills = float(sides[0].python("-c", STILLS, family, root="stills")[2])  # whose cache has no views yet
        for overrides in ((family,), *others):
            seconds, megabytes, clips = sides[1].python("-c", VIDEOS, *overrides)[2].split()
            row(f"{clips} clips of {' '.join(overrides)}, with {float(megabytes):.2f} MB", stills, float(seconds), "s")


def picture(sides):
    """Save the middle of each family's first view, pixel for pixel, with the other commit's above the tree's."""
    sheet = Image.new("RGB", (4 * 486 - 6, 2 * 486 - 6), "white")
    for column, family in enumerate(("kitchen", "kitchen_varied", "tabletop", "bimanual")):
        for line, side in enumerate(sides):
            side.python("-c", ONE_VIEW, f"family={family}")
            view = Image.open(side.folder / "runs/view.png")
            left, top = view.width // 2 - 240, view.height // 2 - 240
            sheet.paste(view.crop((left, top, left + 480, top + 480)), (486 * column, 486 * line))
    sheet.save("views_beside.jpg", quality=92)


if __name__ == "__main__":
    commit, *chosen = sys.argv[1:] or sys.exit(__doc__)
    parts = {part.__name__: part for part in (job, quality, rerun, seed, gymnasium, videos, picture)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(
            ["git", "archive", "--prefix=source/", "-o", folder / "commit.tar", commit], cwd=TREE, check=True
        )
        subprocess.run(["tar", "xf", "commit.tar"], cwd=folder, check=True)
        print(f"| work | {commit} | the working tree | ratio |\n| --- | --- | --- | --- |")
        for part in chosen or parts:
            parts[part]([Side(folder / "source", folder / "theirs"), Side(TREE, folder / "ours")])
