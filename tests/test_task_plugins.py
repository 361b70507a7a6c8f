"""The plugins of the pull and the push, on real episodes in which the expert meets with a mishap."""

import numpy as np
import pytest
from helpers import BENCHMARK, RECORD

import refscene
from refscene.episodes.simulator import Simulator
from refscene.episodes.stereotype import model_of
from refscene.taskgraph import analyze

PLAIN = (
    "engine=mujoco",
    "extension=record",
    "extension.extension_cfg_dict.data_collect.observer_cfgs=[]",
    f"{RECORD}.postprocess_list=[]",
    f"{BENCHMARK}.in_process=true",
    f"{BENCHMARK}.timeout_per_episode=20.0",
)
SCENES = {"pull": (), "push": ("family=tabletop", "seed=848")}


def jam(world):
    world.override("robot", np.append(world.state.joint_positions[world.columns["robot"]][:7], [np.nan] * 2))


def loosen(world):
    world.override("robot", np.array([np.nan] * 7 + [0.04] * 2))


def retracing(expert, at_s, seconds):
    """At that time it takes its latest commands back, and gives them again."""
    given, pending, compute = [], [], expert.compute_action

    def compute_action(self, observation):
        if seconds and len(given) == round(at_s / observation.period_s):
            latest = given[-round(seconds / observation.period_s) :]
            pending.extend([*latest[::-1], *latest])
        given.append(pending.pop(0) if pending else compute(self, observation))
        return given[-1]

    return compute_action


@pytest.mark.parametrize(
    ("task", "mishap", "from_s", "to_s", "back_s", "fault", "label", "success"),
    [
        ("pull", None, 0, 0, 0, None, "no_failure_observed", True),
        ("pull", jam, 1.0, 1.5, 0, "stall", "needs_review", True),
        ("pull", loosen, 6.0, 7.0, 0, "slip", "needs_review", False),
        ("pull", loosen, 4.3, 4.6, 1.5, "slip", "recovered", True),
        ("push", None, 0, 0, 0, None, "no_failure_observed", True),
        ("push", jam, 1.0, 1.5, 0, "stall", "needs_review", True),
        ("push", jam, 5.5, 6.5, 2.0, "stall", "recovered", True),
    ],
)
def test_a_fault_is_recovered_from_only_by_going_back(
    load, monkeypatch, task, mishap, from_s, to_s, back_s, fault, label, success
):
    config, step, begin = load(*SCENES[task], *PLAIN), Simulator.step, Simulator.begin

    def beginning(sim, *arguments):
        expert = model_of(sim.task.expert)
        monkeypatch.setattr(expert, "compute_action", retracing(expert, to_s, back_s))
        return begin(sim, *arguments)

    def stepping(sim):
        if mishap and abs(sim.world.time_s - from_s) < 1e-6:
            mishap(sim.world)
        if abs(sim.world.time_s - to_s) < 1e-6:
            sim.world.override("robot", None)
        return step(sim)

    monkeypatch.setattr(Simulator, "begin", beginning)
    monkeypatch.setattr(Simulator, "step", stepping)
    (found,) = analyze(refscene.run_episodes(config).recording_folders[0]).episodes
    assert (found.label, found.result.success) == (label, success)
    assert next((own.kind for own in found.faults), None) == fault
    assert (task in {own.state.phase for own in found.segments}) and (found.segments[-1].state.progress == 1) == success
