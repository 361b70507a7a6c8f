"""The time of an episode's frame beside MuJoCo's OpenGL renderer, and of a Gymnasium step beside bare `mj_step`.

python benchmarks/frames.py [frame] [step]

`frame` needs EGL. On a machine with no GPU, that is Mesa's software renderer, which uses every core.
"""

import sys
import tempfile
import time

import mujoco
import numpy as np

from refscene.gym import SceneEnv
from refscene.render.frames import open_frames
from refscene.usd.read_visuals import read_visuals


def wandering(env, count):
    """Return actions that walk at random from the robot's starting position."""
    state = env.reset(options={"episode": 0})[0]["state"]
    steps = np.random.default_rng(0).normal(0, 0.02, (count, len(state)))
    return (env._sim.world.layout.to_unit(state) + steps.cumsum(axis=0)).clip(-1, 1)


def least_ms(work, count):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times) / count


def frame(root):
    env, shots = SceneEnv("kitchen", [f"output_root={root}"]), {"workspace": [], "wrist_cam": []}
    world, sensors = env._sim.world, env._sim.sensors
    for action in wandering(env, 20):
        env.step(action)
        for name, taken in shots.items():
            taken.append((sensors.get(name).resized(320, 240).placed(world), sensors.poses()))
    ours, theirs = (open_frames(name, read_visuals(world.usd)) for name in ("shaded", "mujoco"))
    for name, is_fixed in (("workspace", True), ("workspace", False), ("wrist_cam", False)):
        taken = shots[name]
        gl = least_ms(lambda taken=taken: [theirs.colors(*shot) for shot in taken], len(taken))
        own = least_ms(lambda taken=taken, fixed=is_fixed: [ours.render(*shot, fixed) for shot in taken], len(taken))
        print(f"{name}, {'fixed' if is_fixed else 'moving'}: {own:.1f} ms, {own / gl:.2f} of MuJoCo's {gl:.1f} ms.")


def step(root):
    for family in ("kitchen", "tabletop"):
        env = SceneEnv(family, [f"output_root={root}"])
        actions, simulation, controls = wandering(env, 300), env._sim.world._simulation, []
        mujoco.set_mjcb_control(lambda model, data, controls=controls: controls.append(data.ctrl.copy()))
        for action in actions:
            env.step(action)
        mujoco.set_mjcb_control(None)
        whole, bare = [], []
        for _ in range(5):
            env.reset(options={"episode": 0})
            start = time.perf_counter()
            for action in actions:
                env.step(action)
            whole.append(time.perf_counter() - start)
            env.reset(options={"episode": 0})
            simulation = env._sim.world._simulation
            model, data, start = simulation._model, simulation._data, time.perf_counter()
            for control in controls[:: len(controls) // len(actions)]:
                data.ctrl = control
                mujoco.mj_step(model, data, len(controls) // len(actions))
            bare.append(time.perf_counter() - start)
        rate = len(actions) / min(whole)
        print(f"{family}: {rate:.0f} steps a second with no camera, {min(whole) / min(bare):.2f} times bare mj_step.")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (frame, step)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](folder)
