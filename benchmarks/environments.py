"""What a reset to a new twin costs beside a plain reset, and the vector environment's speed beside one environment's.

python benchmarks/environments.py

The two sides of each ratio take turns, and their medians count, since a shared machine's speed drifts.
"""

import time

import gymnasium
import numpy as np

SETTINGS = {
    "adaptive, slide": ("adaptive", ["family.task=slide"]),
    "adaptive, soft_close": ("adaptive", ["family.task=soft_close"]),
    "kitchen": ("kitchen", []),
    "tabletop": ("tabletop", []),
    "bimanual": ("bimanual", []),
}


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def steps_a_second(env, count, steps):
    """Hold still for fewer steps than an episode has."""
    action = np.zeros(env.action_space.shape, np.float32)
    env.reset(seed=0)
    return count * steps / seconds(lambda: [env.step(action) for _ in range(steps)])


def main():
    for name, (family, overrides) in SETTINGS.items():
        id, own = f"refscene.gym:refscene/{family}-v0", {"overrides": overrides, "actions": "joint_delta"}
        with gymnasium.make(id, **own) as plain, gymnasium.make(id, twins=True, **own) as varied:
            usual, twin = np.median([(seconds(plain.reset), seconds(varied.reset)) for _ in range(100)], axis=0)
            print(f"{name}: a reset takes {1e3 * usual:.1f} ms, and {twin / usual:.1f} times that to a new twin.")
            if name in ("adaptive, slide", "tabletop"):
                envs = gymnasium.make_vec(id, num_envs=32, **own)
                turns = [(steps_a_second(plain, 1, 300), steps_a_second(envs, 32, 40)) for _ in range(15)]
                one, many = np.median(turns, axis=0)
                print(f"  One environment takes {one:.0f} steps a second, and 32 take {many / one:.2f} times as many.")
                envs.close()


if __name__ == "__main__":
    main()
