"""Give each split scenes of its own. Another seed is not enough: the layouts themselves must differ."""

from collections.abc import Collection, Mapping
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from refscene.config.run_config import RunConfig
from refscene.episodes.tasks.results import Split
from refscene.errors import ConfigError, GateError
from refscene.improve.plan import Layouts
from refscene.scene.stored import Stored
from refscene.scene.values import Array, Frozen, tidy
from refscene.storage.hashing import hash_data

SPLITS: tuple[Split, ...] = ("development", "selection", "test")
_MOST_PASSED_OVER = 200


class SplitScene(Frozen):
    """One layout of a split: the scene of one task and seed."""

    task: str
    seed: int
    scene_id: str
    content: str
    """The hash of the positions of the scene's moving bodies."""


class Splits(Stored):
    """The layouts of each split of an experiment."""

    members: dict[Split, list[SplitScene]]
    passed_over: dict[str, str]
    """The reason why each skipped seed was skipped, by task and seed."""


def are_near(first: Array, second: Array, near_m: float) -> bool:
    """Return whether two layouts' moving bodies pair off within `near_m`, whatever their names, colours and θ."""
    if first.shape != second.shape:
        return False
    far = np.linalg.norm(first[:, None] - second, axis=-1) > near_m
    return not far[linear_sum_assignment(far)].any()


def choose_layouts(configs: Mapping[str, RunConfig], wanted: Layouts, failed: Collection[str]) -> Splits:
    """Choose each task's layouts for each split, skipping near-duplicates and scenes that fail a gate.

    Seeds count up from that of the task's config. `failed` has the ids of the scenes that are known to fail a gate.
    """
    members, passed_over, taken = (
        {split: list[SplitScene]() for split in SPLITS},
        dict[str, str](),
        list[tuple[Array, str]](),
    )
    for task, config in configs.items():
        seeds, misses = count(config.seed), 0
        for split in (name for name in SPLITS for _ in range(getattr(wanted, name))):
            while True:
                seeded = config.with_seed(next(seeds))
                try:
                    places = _places(seeded, failed)
                    twin = next((name for other, name in taken if are_near(places, other, wanted.near_m)), None)
                    if not twin:
                        break
                    why = f"It is a near-duplicate of {twin}."
                except GateError as error:
                    why = str(error)
                passed_over[f"{task} {seeded.seed}"], misses = why, misses + 1
                if misses > _MOST_PASSED_OVER:
                    raise ConfigError(
                        f"{misses} seeds of {task or config.family.name} were passed over, "
                        f"so its layouts vary too little. The last: {why}"
                    )
            taken.append((places, f"{task} {seeded.seed}"))
            content = hash_data(sorted(tidy(place, 6) for place in places))
            members[split].append(SplitScene(task=task, seed=seeded.seed, scene_id=seeded.scene_id, content=content))
    return Splits(members=members, passed_over=passed_over)


def _places(config: RunConfig, failed: Collection[str]) -> Array:
    if config.scene_id in failed:
        raise GateError("It fails a check.")
    scene = config.family.sample(config.streams, config.robot, config.cameras).scene
    return np.reshape([body.pose.position for body in scene.bodies if body.mass], (-1, 3))
