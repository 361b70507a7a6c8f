"""Twins: scenes that look the same, with θ drawn again."""

import json
import sys

import numpy as np
import pytest
from helpers import PROJECT, QUICK, SMALL_HOUSEHOLD, SMALL_TABLETOP
from scipy.stats import kstest

import refscene
from refscene import kit
from refscene.families.twins import draw_twin
from refscene.scene.secret import Secret
from refscene.scene.theta import Streams
from refscene.storage.hashing import hash_tree


def twin_of(config, twin):
    return draw_twin(config.family, config.streams, twin, config.robot, config.cameras).scene


@pytest.mark.parametrize(
    "overrides",
    [
        QUICK,
        (*SMALL_TABLETOP, "family.objects=3", "family.cube.classes=[foam,wood]"),
        SMALL_HOUSEHOLD,
        pytest.param(("family=bimanual",), marks=pytest.mark.ci),
        pytest.param(("family=kitchen_varied",), marks=pytest.mark.ci),
    ],
)
def test_a_twin_looks_the_same_and_has_another_theta_from_the_same_prior(load, overrides):
    config = load(*overrides, "seed=3")
    own, first, second = (twin_of(config, twin) for twin in range(3))
    assert own == config.family.sample(Streams(3), config.robot, config.cameras).scene
    assert first == twin_of(config, 1)
    assert own.without_physics() == first.without_physics() == second.without_physics()
    for key, parameter in own.theta.items():
        values = {scene.theta[key].value for scene in (own, first, second)}
        assert len(values) == 3 and parameter.prior[0] <= min(values) <= max(values) <= parameter.prior[1], key


def test_twins_are_uniform_over_the_prior_and_follow_the_key(tmp_path):
    def mass(streams):
        random = streams.main()
        return kit.draw(random, (1, 2), "kg").value, kit.uniform(random, (0, 1))

    masses, edges = zip(*(mass(Streams(7, twin=str(twin))) for twin in range(300)), strict=True)
    assert set(edges) == {mass(Streams(7))[1]}
    assert kstest(np.subtract(masses, 1), "uniform").pvalue > 0.01
    assert mass(Streams(7, Secret.create(tmp_path / "key"), "0"))[0] != masses[0]


@pytest.mark.parametrize(
    ("fault", "message"), [("uniform", "drawer.mass never changed"), ("seen", "never looked the same")]
)
def test_a_family_that_cannot_have_twins_is_told_why(quick, fault, message, monkeypatch):
    scene = twin_of(quick, 0)

    class Careless:
        def sample(self, streams, robot, cameras):
            drawn = kit.draw(streams.main(), (1, 2), "kg").value
            return kit.Sample(scene.model_copy(update={"facts": {"edge": drawn}}) if fault == "seen" else scene)

    with pytest.raises(refscene.ConfigError, match=message):
        draw_twin(Careless(), Streams(1), 1, None, {})


def test_twin_zero_is_the_scene_itself(load, quick):
    assert load(*QUICK, "twin=0").scene_id == quick.scene_id != load(*QUICK, "twin=1").scene_id
    assert quick.with_twin(1).scene_id == load(*QUICK, "twin=1").scene_id
    assert quick.with_twin(1).with_seed(5).scene_id == load(*QUICK, "twin=1", "seed=5").scene_id
    with pytest.raises(refscene.ConfigError, match="twin"):
        load(*QUICK, "twin=-1")


def test_twins_have_the_same_bytes_without_motion_or_disclosure(load, tabletop):
    twin = refscene.make_scene(load(*SMALL_TABLETOP, "seed=848", "demo_views=false", "twin=2"))
    same = {
        name
        for name, folder in twin.observations.items()
        if hash_tree(folder) == hash_tree(tabletop.folder / "observation" / name)
    }
    assert same == {"text-none", "one_view-none", "two_views-none"}
    assert refscene.ReferenceStore(twin.folder).references[0].record.twin_of == tabletop.record.scene_id


@pytest.mark.slow
def test_a_set_holds_twins_and_the_table_says_whose_answers_move_with_theta(tmp_path, verb, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "faults").mkdir()
    Secret.create(tmp_path / "key")
    shared = (
        "family=faulty",
        "engine=mujoco",
        "renderer=draft",
        "secret_file=key",
        f"family.faults='{tmp_path / 'faults'}'",
    )
    config = refscene.load_config(*shared, "observe.conditions=[text-none]", config_dir=PROJECT / "tests/faulty")
    runs = [
        refscene.make_scene(config.with_seed(seed).with_twin(twin)).folder for seed in range(3) for twin in range(3)
    ]
    store = refscene.ReferenceStore(refscene.freeze(refscene.ReferenceStore(*runs), "test"))
    done = refscene.export(store, "text-none-lab", "for_agent")
    assert len(done.ids) == 9 and not done.warnings
    constant = f"""{sys.executable} -c 'print({json.dumps(json.dumps({"block.mass": 1.4}))})'"""
    refscene.evaluate(
        "for_agent",
        to="study",
        commands=[constant],
        name="constant",
        priors=shared[-1:],
        config_dir=PROJECT / "tests/faulty",
    )
    rows = {row.model: row for row in refscene.table("study").rows}
    assert (rows["identify"].tracking.mean, rows["constant"].tracking.mean, rows["prior"].tracking.mean) == (1, 0, 0)
    assert {each.scenes for each in refscene.table("study").comparisons} == {3}  # twins are not independent
    assert "constant are not shown to move with θ" in verb("table", "study")[1]
