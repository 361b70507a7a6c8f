"""The tasks that need θ: their reference policies, their fouls, who is told θ, and certificates."""

import json

import numpy as np
import pytest
from helpers import BENCHMARK, BLIND, QUICK, REPLAY, needs_physx

import refscene
from refscene.conformance import Conformance
from refscene.episodes import Policy, PolicyConfig, find_recordings, stereotype
from refscene.episodes.policies.host import Host
from refscene.episodes.simulation.actions import BenchmarkAction
from refscene.families.adaptive import scripts
from refscene.pipeline.episode_scenes import prepare_scene
from refscene.pipeline.stage import Progress

TASKS = ("slide", "heaviest", "balance", "gentle_lift", "soft_close")
ONE = (f"{BENCHMARK}.episode_num=1", f"{BENCHMARK}.in_process=true")


def reference(name):
    return (f"{BENCHMARK}.policy.stereotype=reference", f"+{BENCHMARK}.policy.name={name}")


@pytest.fixture
def task(load):
    def config(name, *overrides, extension="benchmark"):
        scene = ("family=adaptive", f"family.task={name}", "seed=2", "engine=mujoco")
        return load(*scene, f"extension={extension}", *ONE, *overrides)

    return config


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("engine", ["mujoco", pytest.param("physx", marks=[needs_physx, pytest.mark.slow])])
def test_the_expert_and_the_adaptive_policy_succeed_and_only_the_expert_is_marked(task, name, engine):
    expert, adaptive = (
        refscene.run_episodes(task(name, f"extension.engine={engine}", *policy))
        for policy in ((), reference("adaptive"))
    )
    assert [(r.success, r.told_theta) for r in expert.results + adaptive.results] == [(True, True), (True, False)]
    assert "told θ" in expert.summary.text() and "told θ" not in adaptive.summary.text()


@pytest.mark.parametrize(
    ("name", "change", "is_foul"),
    [
        ("slide", lambda speed: 1.15 * speed, False),
        ("soft_close", lambda speed: 0.85 * speed, False),
        ("soft_close", lambda speed: 1.15 * speed, True),
        ("heaviest", lambda index: (index + 1) % 4, True),
        ("balance", lambda place: place + 0.016, True),
        ("gentle_lift", lambda force: 0.5 * force, True),
        ("gentle_lift", lambda force: 1.4 * force, True),
    ],
)
def test_a_wrong_setting_fails_and_a_foul_scores_nothing(task, monkeypatch, name, change, is_foul):
    script = scripts.SCRIPTS[name]
    monkeypatch.setattr(script, "finish", lambda self, setting, own=script.finish: own(self, change(setting)))
    (result,) = refscene.run_episodes(task(name)).results
    assert not result.success and (result.score == 0) == is_foul


@pytest.mark.parametrize("name", ["slide", "soft_close"])
def test_letting_go_past_the_line_is_a_foul_wherever_the_body_stops(task, monkeypatch, name):
    monkeypatch.setattr(scripts, "_EARLY_M", -0.04)
    (result,) = refscene.run_episodes(task(name)).results
    assert (result.success, result.score) == (False, 0)


@stereotype.register_config("looking_at_everything")
class LookingConfig(PolicyConfig):
    pass


@stereotype.register_model("looking_at_everything")
class Looking(Policy):
    def compute_action(self, observation):
        return BenchmarkAction(done=True)


@pytest.mark.parametrize("name", TASKS)
def test_theta_reaches_no_policy_but_the_expert(task, monkeypatch, name):
    """All that crosses to a policy, until it acts, is the same for two twins. For the expert, it differs by θ alone."""
    from refscene.episodes.policies.codec import unpack

    def told(twin, *policy):
        messages = []
        monkeypatch.setattr(Host, "answer", lambda self, m: (messages.append(unpack(m)), answer(self, m))[1])
        quiet = "extension.touch_noise={force_n:0.0,torque_nm:0.0,joint_nm:0.0}"
        config = task(name, quiet, f"{BENCHMARK}.timeout_per_episode=0.01", *policy).with_twin(twin)
        refscene.run_episodes(config)
        # Bodies of other masses settle to within a few microns of each other.
        text = json.dumps(messages, default=lambda array: (np.round(array + 3e-5, 3) + 0.0).tolist())
        return json.loads(text), refscene.make_scene(config).theta

    answer, observers = (
        Host.answer,
        "[{stereotype:task_observer},{stereotype:object_observer,name:'*',observe_position:true}]",
    )
    outsider = (
        f"{BENCHMARK}.policy.stereotype=looking_at_everything",
        f"+{BENCHMARK}.policy.observer_cfgs={observers}",
    )
    for policy in (reference("blind"), reference("adaptive"), outsider):
        (first, theta), (second, other) = told(0, *policy), told(1, *policy)
        assert first == second and theta != other
    (first, theta), (second, _) = told(0), told(1)
    assert first[1][1]["theta"] == theta and first[0] == second[0]


def test_the_experts_config_is_told_nothing_when_it_is_named_directly(task):
    config = task("slide")
    expert = prepare_scene(config, refscene.make_scene(config), Progress()).task.expert
    data = json.loads(json.dumps(config.data))
    data["extension"]["extension_cfg_dict"]["benchmark"]["policy"] = expert.model_dump(mode="json")
    with pytest.raises(refscene.ConfigError, match="Only a task's own expert"):
        refscene.run_episodes(refscene.RunConfig.from_data(data))
    with pytest.raises(refscene.ConfigError, match="Choose from: adaptive, blind"):
        refscene.run_episodes(task("slide", *reference("deaf")))


def test_starts_differ_between_scenes_and_not_between_twins(task, pushing):
    def start(config):
        prepared = prepare_scene(config, refscene.make_scene(config), Progress())
        return prepared.task.variation.model_copy(update=config.extension.variation).start(prepared.world, 0).joints

    config = task("slide")
    assert start(config) == start(config.with_twin(1)) != start(config.with_seed(3))
    usual, keyed = (pushing("extension=benchmark", *own) for own in ((), ["extension.variation.by_scene=true"]))
    assert start(usual) == start(usual.with_seed(849)) and start(keyed) != start(keyed.with_seed(849))


def test_an_episode_that_grips_by_force_replays_exactly_and_its_recording_has_no_theta(task, load):
    config = task("gentle_lift", f"+{BLIND[0]}", BLIND[1], extension="record")
    (recording,) = find_recordings(refscene.run_episodes(config).recording_folders[0])
    replay = load("extension=replay", f"{REPLAY}.hdf5_path='{recording.folder}'", f"{REPLAY}.mode=action")
    found = refscene.run_episodes(replay).replay
    assert (found.drift, found.replayed_success) == (0, True)
    assert np.nanmax(recording.grip_forces) > 0.5
    text = "".join(path.read_text() for path in recording.folder.glob("*.json"))
    assert not any(str(value) in text for value in refscene.make_scene(config).theta.values())


@pytest.mark.slow
def test_a_certificate_tells_a_task_that_needs_theta_from_one_that_does_not(load, verb, root):
    needs = refscene.certify(load("experiment=certificate", "family=adaptive", "family.task=balance"), 20, 1)
    rates = {name: record.summary.success_rate for name, record in needs.policies.items()}
    assert needs.needs_theta and rates["expert"] == rates["adaptive"] == 1 and rates["blind"] < 0.5
    status, printed = verb("experiment=certificate", "certificate.twins=8", f"output_root='{root}'")
    assert status == 0 and "does not need θ" in printed
    stored = refscene.Certificate.read(next((root / "certificates").glob("kitchen-*")))
    assert (stored.policies["expert"].unexplained, stored.twins) == (0, list(range(8)))


def test_a_certificate_of_few_episodes_settles_nothing_and_bad_input_is_refused(load):
    config = load("experiment=certificate", "family=adaptive", "family.task=soft_close")
    assert refscene.certify(config, twins=2).needs_theta is None
    for wrong, twins in ((config, 1), (load("engine=mujoco"), 2), (load("extension=record"), 2)):
        with pytest.raises(refscene.ConfigError, match="certificate"):
            refscene.certify(wrong, twins)


def test_a_scene_outside_the_prior_is_kept_if_only_its_scripted_task_fails(load):
    stiff = (*QUICK, "family.theta.drawer_slide.joint_friction=[30,31]", "validation.limits.K6.effort=80.0")
    with pytest.raises(refscene.GateError, match="K14"):
        refscene.make_scene(load(*stiff, "until=validate"))
    run = refscene.make_scene(load(*stiff, "validation.task=recorded", "until=validate"))
    checks = {check.id: check for check in run.checks["validate"]["mujoco"]}
    assert checks["K8"].status == "passed" and "scripted task failed" in checks["K14"].reason and checks["K14"].measured
    with pytest.raises(refscene.GateError, match="K8"):
        refscene.make_scene(
            load(*stiff, "validation.task=recorded", "validation.limits.K8.speed_relative=1e-9", "until=validate")
        )


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.ci if name == "balance" else pytest.mark.slow) for name in TASKS[1:]]
)
def test_the_scene_of_each_task_is_published_with_its_instruction(load, name):
    run = refscene.make_scene(load("family=adaptive", f"family.task={name}", *QUICK[:2]))
    assert len(run.observations) == 10
    assert any(word in refscene.load_observation(run.folder, "text-none").text for word in ("touch", "tip", "slip"))


class TestSlide(Conformance):
    overrides = ("family=adaptive", *QUICK[:2])
