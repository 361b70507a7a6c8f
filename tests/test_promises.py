"""The two promises: programs written against a release keep working, and what a release stored still opens.

The expected values and the files in release/ come from version 0.1.0, commit 046d517. Never change them to make a test
pass. release/make_fixtures.sh made the files.
"""

import json
import os
import pkgutil
import re
import shutil
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import PROJECT, REPLAY, cli, needs_physx, simulator
from PIL import Image
from release import surface

import refscene
from refscene.agent import load_harness
from refscene.config.parsing import target_of
from refscene.episodes import find_recordings, load_episodes
from refscene.episodes.simulation.world import WorldState
from refscene.improve import Lineage, load_side
from refscene.storage.hashing import changed_files, hash_tree

ARCHIVE = PROJECT / "tests/release/stored-0.1.tar.xz"
SCENE_FILES = ("scene.json", "ground_truth.json", "scene.usda", "scene_physics.usda", "robot/panda.usd")
SCENES = [
    pytest.param(
        "family=kitchen seed=2611 engine=both",
        ("kitchen-e073efbdfd1531ba", "bbc9b5caa044c3a3"),
        "64b336c6d7bd 9ee86a0c83a7 17fbb5abdca4 7c12bfbf951e d507665004fe",
        marks=needs_physx,
    ),
    (
        "family=tabletop seed=848 engine=mujoco renderer=draft",
        ("tabletop-bb4afca2723efee5", "36bdeed3f95ed4d2"),
        "d731ae7d1891 2f3b32e44add 343c16d56a60 9d3f6b92ae11 d507665004fe",
    ),
    (
        "family=kitchen_varied seed=70001 engine=mujoco",
        ("kitchen_varied-da15ed09b51eea08", "bbc9b5caa044c3a3"),
        "add8636e1230 7107c5898d89 5005a9e74566 d0b9c24c1e1f d507665004fe",
    ),
    pytest.param(
        "family=bimanual family.task=stack seed=70002 engine=both validation=strict",
        ("bimanual-687cc8409304bfb8", "2888bad8a9328a08"),
        "dee023f5bbeb 333e6be2e72a a00ceaead0dc 9da8393c6519 d507665004fe",
        marks=needs_physx,
    ),
]


@pytest.mark.parametrize(
    ("overrides", "id_and_lock", "hashes"), SCENES, ids=["kitchen", "tabletop", "varied", "bimanual"]
)
def test_a_scene_has_the_releases_id_lock_and_bytes(load, tmp_path, overrides, id_and_lock, hashes):
    config = load(*overrides.split(), "until=sample")
    assert (config.scene_id, config.protocol.sha256[:16]) == id_and_lock
    found = hash_tree(refscene.make_scene(config, tmp_path).folder / "hidden")
    assert {name: found[name][:12] for name in SCENE_FILES} == dict(zip(SCENE_FILES, hashes.split(), strict=True))


# What programs rely on


@pytest.fixture(scope="module")
def released():
    return json.loads((PROJECT / "tests/release/surface-0.1.json").read_text())


def broken_calls(before, now):
    """Name what a call that worked before could trip on: a lost or moved argument, another default, a new demand."""
    problems = [f"{name} is gone" for name in before if name not in now]
    for name, old in before.items():
        if old is None or name not in now:
            continue
        new = now[name] or []
        positional = [argument for argument in old if not argument.startswith("*")]
        lost = [
            a for a in old if a not in new and a.lstrip("*") not in new and not any(n.startswith(f"{a}=") for n in new)
        ]
        moved = [a.partition("=")[0] for a in new[: len(positional)]] != [a.partition("=")[0] for a in positional]
        demanded = [a for a in new if "=" not in a and a not in old and f"*{a}" not in old]
        if lost or moved or demanded:
            problems.append(f"{name} took ({', '.join(old)}) and takes ({', '.join(new)})")
    return problems


@pytest.mark.ci
@pytest.mark.parametrize(
    ("now", "is_broken"),
    [
        (["a", "b=1", "*c=2"], False),
        (["a=0", "b=1", "d=3", "*c=2"], False),
        (["a", "b=1", "c=2"], False),
        (["a", "*c=2"], True),
        (["b=1", "a", "*c=2"], True),
        (["a", "d=3", "b=1", "*c=2"], True),
        (["a", "b=5", "*c=2"], True),
        (["a", "b", "*c=2"], True),
        (["a", "b=1", "*c=2", "*d"], True),
        (None, True),
    ],
)
def test_the_comparison_of_signatures_tells_growth_from_a_break(now, is_broken):
    assert bool(broken_calls({"f": ["a", "b=1", "*c=2"]}, {"f": now})) == is_broken


@pytest.mark.parametrize("part", ["signatures", "stereotypes", "routes"])
def test_public_names_keep_their_arguments(released, part):
    assert len(released[part]) > 10
    assert broken_calls(released[part], getattr(surface, part)()) == []


@pytest.mark.ci
@pytest.mark.parametrize("part", [pytest.param("config_keys", marks=pytest.mark.ci), "flags"])
def test_config_keys_and_flags_stay(released, part):
    now = getattr(surface, part)()
    assert len(released[part]) > 15
    assert [(owner, key) for owner, keys in released[part].items() for key in keys if key not in now[owner]] == []


@pytest.mark.ci
@pytest.mark.parametrize(
    "target",
    [
        "refscene.families.kitchen.Kitchen",
        "refscene.families.kitchen_varied.VariedKitchen",
        "refscene.families.tabletop.Tabletop",
        "refscene.families.bimanual.Bimanual",
        "refscene.render.config.PathTrace",
        "refscene.render.isaac_rtx.IsaacRtx",
    ],
)
def test_a_stored_target_resolves_and_is_written_as_it_was(target):
    assert target_of(pkgutil.resolve_name(target).model_construct()) == target


# What users stored


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory, load):
    """The release's files, made whole again with the robot and the textures that the archive leaves out."""
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    for record in (*folder.glob("outputs/tabletop/*/run.json"), *folder.glob("improved/bimanual/*/run.json")):
        run = refscene.load_run(record.parent)
        config = refscene.RunConfig.from_data(
            run.config_data | {"until": "sample", "output_root": str(load().output_root)}
        )
        assert config.scene_id == run.record.scene_id
        today = refscene.make_scene(config, tmp_path_factory.mktemp("today")).folder
        for part in ("hidden/robot", "hidden/textures"):
            if (today / part).exists():
                shutil.copytree(today / part, run.folder / part)
        assert changed_files(run.folder, run.record.files) == []
    return folder


@pytest.fixture
def stored(unpacked, tmp_path, monkeypatch):
    """Work in a copy of the release's files. Gives the one path that a pattern matches."""
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path / "stored", copy_function=shutil.copyfile))

    def only(pattern):
        (path,) = Path.cwd().glob(pattern)
        return path

    return only


@pytest.fixture
def passes(verb):
    def call(*arguments):
        status, output = verb(*arguments)
        assert status == 0, output
        return output

    return call


def in_a_new_process(*arguments):
    """Run a command where the release's `door` is the only one: this process may have imported today's."""
    done = cli(*arguments, cwd=Path.cwd())
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.ci
def test_the_stored_files_name_no_machines_folder():
    with tarfile.open(ARCHIVE) as archive:
        texts = [archive.extractfile(member).read() for member in archive if member.isfile()]
    roots = {root for text in texts for root in re.findall(rb'(?:^|[ "\'])/([a-z][\w.-]+)/[\w.-]{3}', text)}
    assert roots - {b"sensor", b"simulation", b"spawnable", b"task"} == {b"refscene-0.1"}  # the others are routes


@pytest.mark.ci
def test_a_run_opens_in_every_verb(stored, passes, verb):
    door, tabletop = stored("outputs/door/*"), stored("outputs/tabletop/*")
    run = refscene.load_run(door)
    assert run.theta["door.mass"] == run.scene.body("door").mass.mass == 2.77955 and list(run.states.states) == [
        "A",
        "B",
    ]
    assert list(run.checks) == ["validate", "render", "publish"] and len(run.observations) == 10
    assert all(refscene.load_observation(door, condition).text for condition in run.observations)
    for folder, joint in ((door, "hinge"), (tabletop, "drawer_slide")):
        assert "every file is as recorded" in passes("verify", folder)
        assert joint in passes("inspect", folder)
    assert "report.html" in passes("report", door)
    assert "V12" in passes("validate", tabletop, "--engine", "mujoco")
    assert "failed" not in passes("view", tabletop, "--self-test")
    assert "Nothing differs" in passes("diff", tabletop, "family=tabletop seed=848 engine=mujoco")
    assert "door.mass" in verb("diff", door, stored("held_out/door/seed-0-*"))[1]
    assert "0.00" in passes("compare", door, door / "hidden/renders/B/left.png")
    assert "Froze 1 scene" in passes("freeze", door, "--split", "dev")
    assert "1 package" in passes("export", door, "--condition", "text-none", "--to", "again")
    in_a_new_process("identify", run.observations["two_views-none-probes"], "--config-dir", "door", "--to", "fit.json")
    scores = json.loads(passes("score", door, "fit.json", "--condition", "two_views-none-probes", "--json"))
    assert next(iter(scores["scenes"].values()))["theta"]["hinge.joint_damping"]["error"] < 0.02


@pytest.mark.ci
def test_the_example_family_as_it_was_makes_the_same_run_again(stored):
    door, command = stored("outputs/door/*"), Path("door.args").read_text().split()
    exact = [*(f"hidden/{name}" for name in SCENE_FILES), "observation/text-partial"]
    before = hash_tree(door, exact)
    assert "D4" in in_a_new_process("validate", door, "--engine", "mujoco", "--config-dir", "door")
    output = in_a_new_process(*command, "seed=1")
    assert "publish  passed" in output and door.name in output
    assert hash_tree(door, exact) == before and len(before) == 8
    assert "publish  up to date" in in_a_new_process(*command, "seed=1")


@pytest.mark.ci
def test_a_frozen_set_its_export_and_its_answer_key_open_and_score_as_they_did(stored, passes):
    frozen, key = stored("held_out/splits/test.json"), stored("held_out/answer_keys/*")
    assert "2 runs: every file is as recorded" in passes("verify", frozen)
    assert refscene.ReferenceStore(frozen).held_out

    def leaves(data):
        if isinstance(data, dict):
            return {f"{name}/{inner}": value for name, own in data.items() for inner, value in leaves(own).items()}
        return {"": data}

    before = leaves(json.loads(Path("scores.json").read_text()))
    # The release let the intervals of a measure from 0 to 1 leave its range.
    before |= {
        n: min(max(v, -1), 1)
        for n, v in before.items()
        if n.startswith("summary/behaviour/") and n.endswith(("low/", "high/"))
    }
    for truth in ("for_agent", key):
        now = leaves(json.loads(passes("score", truth, "answers", "--behaviour", "--json")))
        assert {name: now[name] for name in before} == pytest.approx(before, rel=1e-6)
        assert -1 <= now["skill/mean/"] <= 1
    assert (
        refscene.compare_scores(refscene.Scores.read(Path("scores.json")), refscene.score(key, "answers")).paired == 2
    )

    passes("export", frozen, "--condition", "two_views-partial", "--to", "again")
    old, new = (leaves(json.loads(Path(name, "answer.schema.json").read_text())) for name in ("for_agent", "again"))
    assert old.items() <= new.items()
    passes("evaluate", "for_agent", "--to", "study")
    assert {row["model"] for row in json.loads(passes("table", "study", "--json"))["rows"]} == {"handbook", "prior"}
    passes("export", frozen, "--condition", "two_views-none-probes", "--to", "probes")
    in_a_new_process("identify", "probes", "--config-dir", "door", "--to", "fitted")
    assert json.loads(passes("score", "probes", "fitted", "--json"))["counts"] == {"scored": 2}


@pytest.mark.ci
def test_a_frozen_set_is_kept_by_its_own_command_and_can_be_extended_under_its_lock(stored, passes):
    command = [*Path("door.args").read_text().split(), "secret_file=test.key", "output_root=held_out"]
    before = hash_tree(Path("held_out/door"))
    assert "is frozen in the split test, and is kept" in in_a_new_process(*command, "seed=0")
    output = in_a_new_process("-m", *command, "seed=0,1")
    assert "Frozen runs are kept" in output and "2 of 2 runs passed" in output
    assert {name: digest for name, digest in hash_tree(Path("held_out/door")).items() if ".lock" not in name} == before

    in_a_new_process(*command, "seed=2", "protocol_lock=held_out/splits/test.json")
    assert len({reference.record.protocol.sha256 for reference in refscene.ReferenceStore("held_out").values()}) == 1


@pytest.mark.ci
def test_a_sweep_opens_in_every_verb(stored, passes):
    sweep = stored("held_out/sweeps/*")
    assert [outcome.status for outcome in refscene.load_sweep(sweep).outcomes] == ["passed"] * 2
    assert "2 runs: every file is as recorded" in passes("verify", sweep)
    assert "2 of 2 runs passed" in passes("report", sweep)
    assert "Froze 2 scenes" in passes("freeze", sweep, "--split", "test")
    assert "2 packages" in passes("export", sweep, "--condition", "text-all", "--to", "again")
    Path("one").mkdir()
    Path("one", f"{stored('held_out/door/seed-0-*').name}.json").write_text('{"theta": {"door.mass": 2.0}}')
    assert json.loads(passes("score", sweep, "one", "--json"))["counts"] == {"scored": 1, "missing": 1}


@pytest.mark.ci
def test_a_take_and_its_recording_open_in_every_verb(stored, passes):
    take, episode = stored("outputs/episodes/*"), stored("outputs/recordings/*/episode_000000")
    assert (load_episodes(take).summary.successes, load_episodes(take).record.task) == (1, "push")
    assert "exact p" in passes("pair", take, take)
    (recording,) = find_recordings("outputs/recordings")
    frames = len(recording.tables["frames/step"])
    assert recording.changed_files() == [] and len(list(recording.images("wrist_cam"))) == frames > 5
    assert re.search(r"no_failure_observed +1 +1", passes("analyze", episode, "--packets", "--to", "analysis"))
    for form in ("lerobot", "robomimic"):
        assert "Exported 1 episode" in passes("dataset", episode, "--format", form, "--to", form)
    with h5py.File("robomimic/demos.hdf5") as file:
        assert len(file["data/demo_0/actions"]) == frames
    assert "failed" not in passes("view", episode, "--self-test")
    replay = ("extension=replay", f"{REPLAY}.hdf5_path={os.path.relpath(episode)}", f"{REPLAY}.mode=action")
    # Another processor may round differently, so the replay is not held to the last bit.
    assert "It succeeded, as the recording did" in in_a_new_process(*replay, f"{REPLAY}.tolerance=0.001")


@pytest.mark.ci
def test_the_flat_look_draws_the_frames_that_the_release_recorded(stored, pushing):
    (recording,) = find_recordings("outputs/recordings")
    assert recording.manifest.camera_renderer == "flat"
    frames, errors = list(recording.images("wrist_cam")), {}
    states = [recording.at_frames(name) for name in ("joint_positions", "joint_velocities", "body_poses")]
    for look in ("flat", "shaded"):
        with simulator(pushing("until=validate", f"extension.camera_renderer={look}")) as sim:
            sensor, drawn = sim.sensors.get("wrist_cam").resized(48, None), []
            for state in zip(*states, strict=True):
                sim.world.show(WorldState(*state))
                Image.fromarray(sim.sensors.view(sensor).rgb).save("frame.jpeg", quality=95)  # as the recorder does
                drawn.append(np.array(Image.open("frame.jpeg")))
        errors[look] = np.abs(np.array(drawn, int) - frames).mean()
    assert errors["flat"] < 0.1 and errors["shaded"] > 5


@pytest.mark.ci
def test_an_experiment_opens_and_its_selected_harness_still_plays(stored, passes, two_arms):
    folder = stored("improved/experiments/*")
    lineage = Lineage.read(folder / "lineage.json")
    assert changed_files(folder, lineage.files) == []
    assert {load_harness(path).sha256 for path in folder.glob("harnesses/*")} == {
        lineage.parent,
        lineage.lines["rules"].final,
    }
    results = sorted(folder.glob("results/test/*"))
    assert sorted(load_side(path).summary.successes for path in results) == [0, 1]
    assert "exact p" in passes("pair", *results)
    assert "1 of 1 run passed" in passes("report", next(Path("improved/sweeps").glob("*/played")).parent)
    passes("analyze", folder / "recordings", "--to", "analysis")
    config = two_arms("instructed_pick", "harness=stored", f"harness.file='{folder / 'selected.json'}'")
    (result,) = refscene.run_episodes(config).results
    assert (result.success, result.identity) == (True, lineage.lines["rules"].final)
