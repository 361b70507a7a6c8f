import dataclasses
import json
import shutil
from collections import Counter

import numpy as np
import pytest
from helpers import QUICK, SMALL_TABLETOP, SMALL_VARIED, sample
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import refscene
from refscene import kit
from refscene.families.tabletop.family import Tabletop
from refscene.observe.labelled import LabelledScene
from refscene.scene.quantities import QUANTITIES
from refscene.scene.theta import Streams
from refscene.scene.values import significant
from refscene.storage.hashing import hash_tree

NINE = [f"{views}-{told}" for views in ("text", "one_view", "two_views") for told in ("none", "partial", "all")]
PROBES = "two_views-none-probes"


def test_ten_packages_are_written_with_their_images_stored_once(tabletop):
    assert sorted(tabletop.observations) == sorted([*NINE, PROBES])
    record = json.loads((tabletop.folder / "hidden/record.json").read_text())
    assert record["labels"] == {"item_0": "object_1"}
    inodes = set()
    for condition in tabletop.observations:
        observation = refscene.load_observation(tabletop.folder, condition)
        views, told = condition.split("-")[:2]
        assert len(observation.views) == {"text": 0, "one_view": 1, "two_views": 2}[views]
        assert len(observation.disclosed) == {"none": 0, "partial": 2, "all": 7}[told]
        assert observation.disclosed == {key: significant(record["theta"][key], 3) for key in observation.disclosed}
        assert {*observation.disclosed, *observation.withheld} == set(record["theta"])
        assert sorted(observation.disclosed) == sorted(record["observations"][condition]["disclosed"])
        assert bool(observation.manifest.credits) == bool(observation.views)
        assert not any(b"item_0" in path.read_bytes() for path in observation.folder.rglob("*.*"))
        inodes |= {path.stat().st_ino for path in observation.views.values()}
    assert len(inodes) == 2


def test_partial_tells_one_value_of_each_object_and_joint_and_each_as_often(load):
    config = load("family=tabletop", "family.objects=2", "seed=1")
    scene = sample(config).scene
    labelled, told = LabelledScene(scene, config.family.labels(scene)), Counter()
    for seed in range(1200):
        keys = labelled.partial(config.family.partial, Streams(seed).named("partial"))
        assert sorted(key.split(".")[0] for key in keys) == ["drawer_slide", "object_1", "object_2"]
        told.update(keys)
    assert set(labelled.theta) - set(told) == {"table.contact_friction", "drawer.mass"}
    assert all(abs(count - (600 if "slide" in key else 400)) < 70 for key, count in told.items())


def rescaled(scene, factors):
    """The scene with each of θ multiplied, and nothing else changed."""
    data = scene.model_dump()
    parts = {part["name"]: part for part in (*data["bodies"], *data["joints"])}
    for (key, parameter), factor in zip(data["theta"].items(), factors, strict=False):
        owner, quantity = key.split(".")
        value = parameter["value"] = significant(parameter["value"] * factor)
        if quantity == "mass":
            mass = parts[owner]["mass"]
            mass |= {"mass": value, "principal_inertia": [factor * moment for moment in mass["principal_inertia"]]}
        else:
            (parts if "joint" in quantity else data["materials"])[owner][quantity.split("_")[-1]] = value
    return type(scene).model_validate(data)


def public_bytes(run):
    """Of the packages that disclose nothing. Measurements and their hashes aside, that includes the probes'."""
    files = {name: digest for name, digest in hash_tree(run.folder / "observation").items() if "-none" in name}
    manifest = json.loads((run.observations[PROBES] / "manifest.json").read_text())
    del manifest["observation_sha256"]
    manifest["files"] = {name: name.endswith(".csv") or digest for name, digest in manifest["files"].items()}
    return {name: name.endswith(".csv") or digest for name, digest in files.items()} | {
        f"{PROBES}/manifest.json": manifest
    }


@pytest.mark.slow
@settings(max_examples=2, phases=[Phase.generate])
@given(factors=st.lists(st.floats(0.85, 0.97), min_size=7, max_size=7))
def test_no_byte_of_a_package_depends_on_withheld_theta(load, tabletop, tmp_path_factory, factors):
    def other_theta(self, *arguments, drawn=Tabletop.sample):
        found = drawn(self, *arguments)
        return type(found)(**vars(found) | {"scene": rescaled(found.scene, factors)})

    empty_cache = f"output_root='{tmp_path_factory.mktemp('outputs')}'"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Tabletop, "sample", other_theta)
        patch.setattr(LabelledScene, "require_within", lambda *_: None)  # this θ is far off, and outside its priors
        other = refscene.make_scene(load(*SMALL_TABLETOP, "seed=848", "demo_views=false", empty_cache))
    assert all(other.theta[key] != value for key, value in tabletop.theta.items())
    assert public_bytes(other) == public_bytes(tabletop)
    assert hash_tree(other.observations[PROBES]) != hash_tree(tabletop.observations[PROBES])


@pytest.mark.slow
@pytest.mark.parametrize(
    "family", [QUICK, pytest.param(SMALL_VARIED, marks=pytest.mark.slow)], ids=["kitchen", "kitchen_varied"]
)
def test_a_kitchen_with_another_theta_has_the_same_packages(load, new_root, family):
    one = refscene.make_scene(load(*family))
    theta = ["drawer.mass=[1,1.2]", "drawer_slide.joint_damping=[5,6]", "handle.contact_friction=[0.6,0.7]"]
    overrides = [f"family.theta.{prior}" for prior in theta]
    other = refscene.make_scene(load(*family, *overrides, "demo_views=false", f"output_root='{new_root}'"))
    assert other.theta != one.theta
    assert public_bytes(other) == public_bytes(one)


def test_the_measured_motion_is_newtons_with_the_stated_noise(published):
    evidence, theta = refscene.load_observation(published.folder, PROBES).evidence, published.theta
    measured, experiment = evidence.positions["drawer_slide-steady"], evidence.sheet.experiments["drawer_slide-steady"]
    damping, time = theta["drawer_slide.joint_damping"], np.arange(len(measured)) / evidence.sheet.rate_hz
    speed = (experiment.probe.efforts[0] - theta["drawer_slide.joint_friction"]) / damping
    lag = theta["drawer.mass"] / damping
    error = measured - speed * (time - lag * (1 - np.exp(-time / lag)))
    assert measured[-1] > 0.15
    assert np.abs(error).max() < 0.002
    assert np.diff(error).std() / np.sqrt(2) == pytest.approx(experiment.noise, rel=0.3)


@pytest.mark.ci
def test_a_run_writes_the_conditions_that_it_is_asked_for(bench):
    assert sorted(refscene.make_scene(bench.config()).observations) == sorted(NINE[:6])  # it has one camera
    assert [*refscene.make_scene(bench.config("observe.conditions=[text-all]")).observations] == ["text-all"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ("observe.conditions=[three_views-none]", "no condition 'three_views-none'"),
        ("observe.conditions=[two_views-none] camera.workspace=null", "needs more rendered cameras"),
        ("family.partial.drawer_slide=[mass]", "family.partial.drawer_slide must list some of θ"),
        ("family.probes.shown.kick.subject=lid", "'lid' of kick is no moving joint"),
        ("family.probes.shown.kick.reach=0.5", "give its travel away"),
    ],
)
def test_a_protocol_that_does_not_fit_is_refused(load, tmp_path, overrides, expected):
    with pytest.raises(refscene.ConfigError, match=expected):
        refscene.make_scene(load(*QUICK, *overrides.split(), "until=sample"), tmp_path)


@pytest.mark.ci
def test_the_lock_of_the_built_in_protocols_is_pinned(load):
    """Scores under two locks do not compare, so a change here must be meant."""
    locks = {family: load(f"family={family}").protocol.sha256[:16] for family in ("kitchen", "tabletop")}
    assert locks == {"kitchen": "bbc9b5caa044c3a3", "tabletop": "36bdeed3f95ed4d2"}


def test_a_changed_protocol_names_what_changed(published, monkeypatch):
    monkeypatch.setitem(QUANTITIES, "mass", dataclasses.replace(QUANTITIES["mass"], error_scale="absolute"))
    for read in (lambda folder: refscene.load_observation(folder, "text-none"), refscene.ReferenceStore):
        with pytest.raises(refscene.ProtocolError, match=r"error\.mass was log and is absolute"):
            read(published.folder)


def test_an_unknown_condition_lists_the_known(published):
    with pytest.raises(refscene.ConfigError, match="no condition 'two-views'"):
        refscene.load_observation(published.folder, "two-views")
    with pytest.raises(refscene.RunError, match=r"no package 'text-all-probes'.* Choose from: one_view-all"):
        refscene.load_observation(published.folder, "text-all-probes")
    with pytest.raises(refscene.RunError, match="is a run, not a package"):
        refscene.load_observation(published.folder)


def test_a_tampered_package_is_refused_but_a_browsed_one_is_not(copied):
    package = copied.observations["two_views-none"]
    (package / "views/.DS_Store").touch()
    assert refscene.load_observation(package).condition == "two_views-none"
    (package / "base_text.md").write_text("A drawer.")
    (package / "views/workspace.png").unlink()
    with pytest.raises(refscene.RunError, match=r"changed base_text\.md, missing views/workspace\.png"):
        refscene.load_observation(package)


def reseal(bundle):
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["files"] = {name: digest for name, digest in hash_tree(bundle).items() if name != "manifest.json"}
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def test_a_tampered_bundle_is_refused(copied, tmp_path):
    bundle, store = copied.folder / "bundle", refscene.ReferenceStore(copied.folder)
    assert [reference.theta for reference in store.values()] == [copied.theta]
    (bundle / "scene.json").write_text((bundle / "scene.json").read_text().replace("2.1217", "2.5", 1))
    with pytest.raises(refscene.RunError, match=r"not as it was published: changed scene\.json"):
        refscene.ReferenceStore(copied.folder)
    reseal(bundle)
    with pytest.raises(refscene.RunError, match=r"changed manifest\.json"):
        refscene.ReferenceStore(copied.folder)
    alone = shutil.copytree(bundle, tmp_path / "alone")
    with pytest.raises(refscene.RunError, match=r"breaks the scene contract.*drawer\.mass = 2\.5"):
        dict(refscene.ReferenceStore(alone))


def test_another_scenes_package_is_not_taken_for_this_ones(copied, tabletop):
    shutil.rmtree(package := copied.observations["text-all"])
    shutil.copytree(tabletop.observations["text-all"], package)
    with pytest.raises(refscene.RunError, match="not the package that was published"):
        refscene.ReferenceStore(copied.folder).references[0].observation("text-all")


def test_a_number_is_never_stated_as_zero_unless_it_is():
    assert [str(kit.number(0)), str(kit.number(0.5, decimals=1))] == ["0", "0.5"]
    with pytest.raises(refscene.ConfigError, match="more decimals"):
        kit.number(0.5)
