import json
import re
import shlex
import shutil

import jsonschema
import pytest
from helpers import PROJECT, QUICK, SMALL_TABLETOP, cli

import refscene
from refscene import ReferenceStore, export, freeze
from refscene.observe.split import Member
from refscene.pipeline import stage
from refscene.scene.secret import Secret
from refscene.sets.duplicates import near_duplicates
from refscene.storage.hashing import hash_tree


@pytest.fixture
def make(bench):
    """The folders of these seeds, under one key unless another is named."""
    key = Secret.create(bench.folder / "key").path

    def make(seeds, *overrides):
        config = bench.config(f"secret_file='{key}'", *overrides)
        return [refscene.make_scene(config.with_seed(seed)).folder for seed in seeds]

    return make


@pytest.mark.slow
def test_the_page_from_keygen_to_held_out_packages_works(tmp_path):
    page = (PROJECT / "docs/guides/held-out-sets.md").read_text()
    lines = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].replace("\\\n", "").splitlines()
    assert [line.split()[1] for line in lines] == ["keygen", "-m", "freeze", "export"]
    for line in lines:
        words = shlex.split(line.replace("range(0,500)", "range(0,2)").replace("$HOME", str(tmp_path)), comments=True)[
            1:
        ]
        words += SMALL_TABLETOP[1:] if "-m" in words else []
        result = cli(*words, cwd=tmp_path)
        assert (result.returncode, result.stderr) == (0, "")
    packages = sorted(tmp_path.glob("for_agent/packages/*"))
    assert [len(refscene.load_observation(package).evidence.positions) for package in packages] == [8, 8]
    assert json.loads((tmp_path / "for_agent/export.json").read_text())["held_out"] is True
    assert "every file is as recorded" in cli("verify", "held_out/splits/test.json", cwd=tmp_path).stdout


@pytest.mark.slow
def test_a_split_pins_its_scenes_and_names_the_seeds_that_failed(bench, make):
    bench.ask("gate-1", "raise-2", "abort-3")
    bench.run("-m", "seed=range(0,5)", "secret_file=key")
    path = freeze(ReferenceStore(bench.sweep.folder), "test")
    frozen = json.loads(path.read_text())
    assert sorted(scene["seed"] for scene in frozen["scenes"].values()) == [0, 4]
    assert {failed["seed"]: failed["cause"] for failed in frozen["failed"]} == {1: "gate", 2: "error", 3: "crashed"}
    assert frozen["protocols"]["faulty"]["sha256"] == bench.config().protocol.sha256
    assert freeze(ReferenceStore(bench.sweep.folder), "test") == path
    with pytest.raises(refscene.SetError, match="already frozen with other scenes"):
        freeze(ReferenceStore(bench.sweep.runs[0].folder), "test")
    moved = (bench.folder / "outputs").rename(bench.folder / "moved")
    assert set(ReferenceStore(moved / "splits/test.json")) == set(frozen["scenes"])


@pytest.mark.ci
def test_a_frozen_run_is_kept_under_newer_code_and_never_overwritten(make, monkeypatch):
    (folder,) = make([0])
    freeze(ReferenceStore(folder), "test")
    before = hash_tree(folder)
    assert make([0]) == [folder]
    monkeypatch.setattr(stage, "code_digest", lambda *_: "newer")
    assert make([0]) == [folder]
    assert hash_tree(folder) == before
    (folder / "hidden/scene.usda").write_text("edited")
    with pytest.raises(refscene.RunError, match=r"frozen in the split test.* changed hidden/scene.usda"):
        make([0])
    assert (folder / "hidden/scene.usda").read_text() == "edited"


def test_a_scene_that_was_replaced_after_freezing_is_refused(make):
    one, other = make([0, 1])
    path = freeze(ReferenceStore(one), "test")
    shutil.rmtree(one)
    other.rename(one)
    with pytest.raises(refscene.RunError, match="not as it was pinned"):
        ReferenceStore(path)


@pytest.mark.ci
def test_a_held_out_split_refuses_unkeyed_scenes(make):
    store = ReferenceStore(*make([0]), *make([1], "secret_file=null"))
    with pytest.raises(refscene.SetError, match=r"1 of its scenes.*had no key"):
        freeze(store, "test")
    assert not store.references[0].run.marks("frozen")
    for path in (freeze(store, "dev"), freeze(store, "pilot", development=True)):
        assert json.loads(path.read_text())["held_out"] is False


@pytest.mark.ci
@pytest.mark.parametrize(
    ("seed", "override", "error", "expected"),
    [
        (1, "engine=physx", refscene.SetError, "cannot mix engines"),
        (0, "demo_views=false", refscene.SetError, "would count twice"),
        (1, "until=validate", refscene.SetError, "stopped after validate"),
        (1, "observe.disclosed_digits=2", refscene.ProtocolError, r"disclosed_digits was \d and is \d"),
    ],
)
def test_a_held_out_split_refuses_a_mix(make, seed, override, error, expected):
    if "physx" in override:
        pytest.importorskip("ovphysx")
    with pytest.raises(error, match=expected):
        freeze(ReferenceStore(*make([0]), *make([seed], override)), "test")


@pytest.mark.ci
def test_a_held_out_split_refuses_two_versions_of_the_code(make, monkeypatch):
    older = make([0])
    monkeypatch.setattr(stage, "code_digest", lambda *_: "newer")
    with pytest.raises(refscene.SetError, match="cannot mix versions of faulty's code"):
        freeze(ReferenceStore(*older, *make([1])), "test")


def test_centres_of_mass_below_zero_are_told_apart():
    def member(seed, x):
        theta = {"can.mass": 0.3, "can.center_of_mass_x": x}
        return Member(family="can", seed=seed, secret_fingerprint=None, folder="", bundle_sha256="", theta=theta)

    scenes = {"far": member(1, -0.002), "near": member(2, -0.0102)}
    assert list(near_duplicates(scenes, {"other": member(0, -0.01)})) == ["near"]


@pytest.mark.slow
def test_near_duplicates_of_another_split_are_refused_or_dropped(make):
    folders = make(range(40), "secret_file=null", "observe.conditions=[text-none]")
    masses = {folder: refscene.load_run(folder).theta["block.mass"] for folder in folders}
    (keyed,) = make([0], "observe.conditions=[text-none]")
    path = freeze(ReferenceStore(keyed), "test")
    with pytest.raises(refscene.SetError, match="seed 0 is a near-duplicate of faulty seed 0 in the split test"):
        freeze(ReferenceStore(keyed), "dev")
    frozen = json.loads(path.read_text())
    next(iter(frozen["scenes"].values()))["theta"]["block.mass"] = mass = masses[folders[0]] * 1.009
    path.write_text(json.dumps(frozen))
    with pytest.raises(refscene.SetError, match="--drop-duplicates"):
        freeze(ReferenceStore(*folders), "dev")
    dropped = json.loads(freeze(ReferenceStore(*folders), "dev", drop_duplicates=True).read_text())["failed"]
    near = [seed for seed, other in enumerate(masses.values()) if 1 / 1.01 < other / mass < 1.01]
    assert sorted(failure["seed"] for failure in dropped) == near
    assert 0 in near


@pytest.mark.ci
def test_new_scenes_can_be_held_to_a_splits_protocol(make):
    lock = f"protocol_lock='{freeze(ReferenceStore(*make([0])), 'test')}'"
    assert make([1], lock)
    with pytest.raises(refscene.ProtocolError, match=r"observe\.gauge\.rate_hz was 120 and is 60"):
        make([1], lock, "observe.gauge.rate_hz=60")


@pytest.mark.ci
def test_an_export_tells_nothing_of_the_seeds(make, tmp_path):
    folders = make(range(9000, 9012))
    done = export(ReferenceStore(*folders), "one_view-all", tmp_path / "export")
    paths = [done.folder, *done.folder.rglob("*")]
    assert len({path.stat().st_mtime_ns for path in paths}) == 1
    assert all(path.stat().st_nlink == 1 and path.stat().st_mode & 0o044 for path in paths if path.is_file())
    answers = json.loads(done.answer_key.read_text())["answers"]
    records = [answers[id]["record"] for id in done.ids]
    assert done.ids == sorted(done.ids) == sorted(path.name for path in (done.folder / "packages").iterdir())
    assert [record["seed"] for record in records] != list(range(9000, 9012))
    everything = b"".join(
        str(p.relative_to(done.folder)).encode() + (p.read_bytes() if p.is_file() else b"") for p in paths
    )
    for id, record in zip(done.ids, records, strict=True):
        told = refscene.load_observation(done.folder / "packages" / id).disclosed
        assert told == pytest.approx(record["theta"], rel=0.005)
        assert record["scene_id"].encode() not in everything
        assert not re.search(rb"\b%d\b" % record["seed"], everything)
    assert not done.answer_key.is_relative_to(done.folder)
    assert not done.answer_key.stat().st_mode & 0o077
    assert not set(done.ids) & set(export(ReferenceStore(*folders), "one_view-all", tmp_path / "again").ids)


def test_the_answer_schema_takes_the_truth_and_refuses_nonsense(copied, tmp_path):
    done = export(ReferenceStore(copied.folder), "two_views-partial", tmp_path / "export")
    validator = jsonschema.Draft202012Validator(json.loads((done.folder / "answer.schema.json").read_text()))
    validator.check_schema(validator.schema)
    validator.validate({"theta": copied.theta})
    for wrong in ({}, {"theta": {"drawer.mass": 0}}, {"theta": {"lid.mass": 1}}, {"theta": {"drawer.mass": "1"}}):
        assert not validator.is_valid(wrong)
    assert "`views/`" in (done.folder / "TASK.md").read_text()


@pytest.mark.slow
def test_export_warns_of_what_spoils_a_result(load, tmp_path):
    folders = [
        refscene.make_scene(load(*QUICK, f"seed={s}", "demo_views=false"), tmp_path / f"{s}").folder for s in (1, 2)
    ]

    def warnings(condition):
        return " ".join(export(ReferenceStore(*folders), condition, tmp_path / condition).warnings)

    first = warnings("two_views-none")
    assert "for development only" in first
    assert "2 of the 2 packages are identical" in first
    assert not re.search("identical|already been exported", warnings("two_views-all"))
    assert "already been exported with more disclosed (two_views-all)" in warnings("two_views-partial")


def test_export_refuses_to_put_anything_else_before_the_agent(make, tmp_path):
    store = ReferenceStore(*make([0]))
    with pytest.raises(refscene.SetError, match="is not empty"):
        export(store, "text-none", tmp_path)
    with pytest.raises(refscene.SetError, match="where the agent can read it"):
        export(store, "text-none", tmp_path / "export", tmp_path / "export/key.json")
    with pytest.raises(refscene.SetError, match="never overwritten"):
        export(store, "text-none", tmp_path / "export", tmp_path / "key")
    (store.references[0].run.observations["text-none"] / "notes.txt").write_text("1.5 kg")
    with pytest.raises(refscene.RunError, match=r"extra notes\.txt"):
        export(store, "text-none", tmp_path / "export")
    assert not (tmp_path / "export").exists()
