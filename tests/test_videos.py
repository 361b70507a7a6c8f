"""The `-video` conditions, their solver, their leak scan, and adding a condition to a run."""

import json
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from helpers import PROJECT, QUICK, SMALL_TABLETOP
from PIL import Image

import refscene
from refscene.observe.bench import filming
from refscene.observe.bench.experiments import Launch, Push, Strike, Tilt
from refscene.observe.bench.running import BALL, Bench
from refscene.observe.conditions import Condition
from refscene.observe.labelled import LabelledScene
from refscene.observe.media import beyond_frames, has_metadata
from refscene.render.video import Video
from refscene.scene.secret import Secret
from refscene.storage.hashing import hash_tree

VIDEO = "text-none-video"


def copy_of(run, folder):
    shutil.copytree(run.folder, folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("added", "marks"))
    return refscene.ReferenceStore(folder)


@pytest.fixture(scope="module")
def filmed(tabletop, tmp_path_factory):
    store = copy_of(tabletop, tmp_path_factory.mktemp("filmed") / "run")
    refscene.add_condition(store, VIDEO)
    return store.references[0]


@pytest.fixture(scope="module")
def bench(filmed):
    return Bench(LabelledScene(filmed.scene, filmed.record.labels))


@pytest.mark.parametrize("name", ["text-none-video", "one_view-partial-lab-easy", "two_views-all-probes-hard"])
def test_a_conditions_name_is_read_back(name):
    assert str(Condition.parse(name)) == name


@pytest.mark.parametrize(
    "name", ["text-none-hard", "text-none-video-normal", "text-none-video-lab", "text-none-videos"]
)
def test_a_wrong_name_is_told_the_form(name):
    with pytest.raises(refscene.ConfigError, match="Add -video, -probes or -lab"):
        Condition.parse(name)


def test_the_bench_obeys_the_laws_of_a_textbook(bench, filmed):
    mass, gravity, bounce = filmed.theta["object_1.mass"], 9.81, filmed.theta["object_1.restitution"]
    friction = max(filmed.theta[f"{name}.contact_friction"] for name in ("object_1", "table"))

    def path(experiment, name="item_0"):
        positions = bench.run(experiment, 240).poses[name][:, :3]
        return positions - positions[0]

    coasted = path(Launch(subject="object_1", speed=1.0, lead_s=0.0, watch_s=0.6))[-1, 0]
    assert coasted == pytest.approx(1 / (2 * friction * gravity), rel=0.04)
    slips_deg = np.degrees(np.arctan(friction))
    held, slid = (
        path(Tilt(subject="object_1", angle_deg=slips_deg + more, guided=True, watch_s=1.5))[-1, 0] for more in (-2, 8)
    )
    assert held < 1e-3 < 0.005 < slid
    lifted = Push(
        subject="object_1",
        force=(0, 0, 2 * mass * gravity),
        point=(0, 0, 0),
        duration_s=0.4,
        height=0.1,
        guided=False,
        watch_s=0.4,
    )
    assert path(lifted)[-1, 2] == pytest.approx(gravity * 0.4**2 / 2, rel=0.02)
    turned = bench.run(lifted.model_copy(update={"point": (0.002, 0, 0)}), 240).poses["item_0"][20, 3:]
    assert turned[2] < -0.005 and abs(turned[1]) + abs(turned[3]) < 1e-6  # lifting its +x side turns it about -y
    strike = Strike(subject="object_1", mass=mass, radius=0.01, start=(-0.1, 0, 0.025), speed=1.0, watch_s=0.2)
    assert np.diff(path(strike, BALL)[-2:, 0]) * 240 == pytest.approx((1 - bounce) / 2, abs=0.05)


def test_each_object_and_joint_is_filmed_and_the_solver_reads_theta_from_the_pixels(filmed):
    package = filmed.observation(VIDEO)
    names = [name.partition("-")[2] for name in package.videos.clips]
    assert names == ["drop", "push", "tilt", "strike", "toss", "pull", "flick", "rising"]
    assert not package.evidence and not package.geometry
    assert sum(path.stat().st_size for path in (package.folder / "videos").iterdir()) < 1e6
    found, counted = refscene.identify(package), filmed.revealed_by(VIDEO)
    assert len(counted) == 6 and not found.refused
    frictions = [key for key in filmed.theta if key.endswith("contact_friction")]
    assert max(map(found.theta.get, frictions)) == pytest.approx(max(map(filmed.theta.get, frictions)), abs=0.01)
    for key in set(counted) - set(frictions):  # which of the two frictions is the larger, no motion shows
        low, high = found.intervals[key]
        assert found.theta[key] == pytest.approx(filmed.theta[key], rel=0.03), key
        assert 2 * low - high < filmed.theta[key] < 2 * high - low


def test_only_the_pixels_depend_on_theta(load, filmed, tmp_path):
    twin = refscene.make_scene(load(*SMALL_TABLETOP, "seed=848", "demo_views=false", "twin=2"))
    refscene.add_condition(store := copy_of(twin, tmp_path / "twin"), VIDEO)
    ours, theirs = (reference.observation(VIDEO).manifest.files for reference in (filmed, store.references[0]))
    assert ours.keys() == theirs.keys()
    assert {name for name in ours if ours[name] != theirs[name]} == {
        name for name in ours if name.startswith("videos/")
    }


def test_the_solver_refuses_clips_that_break_the_laws(filmed):
    package = filmed.observation(VIDEO)
    clips = package.videos.clips | {
        "object_1-push": package.videos.clips["object_1-toss"].model_copy(update={"marker": (0.03, 0, 0.03)})
    }
    wrong = replace(package, videos=package.videos.model_copy(update={"clips": clips}))
    found = refscene.identify(wrong)
    assert "times the noise" in found.refused["object_1.mass"] and "drawer.mass" in found.theta


def remuxed(source, target, *, count=None, **metadata):
    with av.open(str(source)) as old, av.open(str(target), "w", container_options={"fflags": "+bitexact"}) as new:
        stream = new.add_stream_from_template(old.streams[0])
        new.metadata.update(metadata)
        for packet in [packet for packet in old.demux() if packet.size][:count]:
            packet.stream = stream
            new.mux(packet)


def test_the_leak_scan_knows_what_a_clip_and_its_frames_may_hold(filmed, tmp_path):
    package, path = filmed.observation(VIDEO), tmp_path / "clip.mp4"
    clip = package.videos.clips["object_1-drop"]
    source, sheet = package.folder / clip.camera.image, package.folder / clip.frames

    def complaint():
        return beyond_frames(path, clip.count, clip.fps)

    remuxed(source, path)
    assert complaint() is None
    assert "other frames or times" in beyond_frames(path, clip.count, clip.fps + 1)
    remuxed(source, path, comment="0.0417 kg")
    assert "udta" in complaint()
    remuxed(source, path, count=5)
    assert "other frames" in complaint()
    for tail in (b"0.0417", b"\0\0\0\x0efree0.0417", b"\0\0\0\x0emdat0.0417"):
        path.write_bytes(source.read_bytes() + tail)
        assert complaint()
    video = Video(path, clip.fps, bare=True)
    video._bare = False  # which leaves the encoder's message in the first frame
    for _ in range(clip.count):
        video.add(np.zeros((32, 32, 3), np.uint8))
    video.close()
    assert complaint() == "data in a frame"
    assert not has_metadata(sheet)
    Image.open(sheet).save(commented := tmp_path / "frames.jpg", comment="0.0417 kg")
    assert has_metadata(commented)
    commented.write_bytes(sheet.read_bytes() + b"0.0417\xff\xd9")
    assert has_metadata(commented)


@pytest.mark.parametrize("fault", ["leaks", "clips"])
def test_a_package_that_fails_a_gate_is_not_added(published, tmp_path, monkeypatch, fault):
    make = filming.make_videos

    def faulty(*arguments):
        videos = make(*arguments)
        if fault == "clips":
            return replace(videos, is_finite=False)
        return replace(videos, files={name: data + b"!" * name.endswith("mp4") for name, data in videos.files.items()})

    monkeypatch.setattr(filming, "make_videos", faulty)
    store = copy_of(published, tmp_path / "run")
    with pytest.raises(refscene.GateError, match=fault):
        refscene.export(store, "text-none-video-hard", tmp_path / "export")
    assert "text-none-video-hard" not in store.references[0].conditions and not (tmp_path / "export").exists()


@pytest.mark.ci
def test_export_adds_a_missing_condition_to_a_frozen_run_and_changes_no_byte(load, tmp_path, verb):
    Secret.create(key := tmp_path / "key")
    run = refscene.make_scene(load(*QUICK, "demo_views=false", f"secret_file='{key}'"), tmp_path / "run")
    frozen = refscene.freeze(refscene.ReferenceStore(run.folder), "test")
    before = hash_tree(run.folder)
    key.rename(moved := tmp_path / "moved")
    arguments = ("export", frozen, "--condition", "text-none-probes", "--to", tmp_path / "export")
    status, output = verb(*arguments)
    assert status == 1 and "--secret-file" in output
    assert verb(*arguments, "--secret-file", moved)[0] == 0
    assert verb("export", frozen, "--condition", "one_view-none-lab-hard", "--to", tmp_path / "lab")[0] == 0
    assert before.items() <= hash_tree(run.folder).items() and verb("verify", frozen)[0] == 0
    added, own = (refscene.load_observation(run.folder, f"{views}-none-probes") for views in ("text", "two_views"))
    assert all(np.array_equal(added.evidence.positions[name], each) for name, each in own.evidence.positions.items())
    assert added.manifest.protocol == own.manifest.protocol
    (tmp_path / "answers").mkdir()
    for package in (tmp_path / "export/packages").iterdir():
        (tmp_path / f"answers/{package.name}.json").write_text(json.dumps(run.theta))
    assert refscene.score(tmp_path / "export", tmp_path / "answers").skill.mean == 1
    (added.folder / "base_text.md").write_text("It is heavy.")
    assert verb("verify", frozen)[0] == 1


def test_a_level_changes_the_evidence_and_the_lock_of_its_own_package_alone(published, tmp_path):
    store = copy_of(published, tmp_path / "run")
    for condition in ("text-none-probes-hard", "text-none-lab", "text-none-lab-hard"):
        refscene.add_condition(store, condition)
    normal, hard, lab, hard_lab = map(
        store.references[0].observation,
        ("two_views-none-probes", "text-none-probes-hard", "text-none-lab", "text-none-lab-hard"),
    )
    assert [
        (each.evidence.sheet.rate_hz, each.evidence.sheet.experiments["drawer_slide-kick"].noise)
        for each in (normal, hard)
    ] == [(120, 1e-4), (30, 2e-3)]
    assert (lab.lab.budget, hard_lab.lab.budget) == (4, 2)
    assert len({each.manifest.protocol.sha256 for each in (normal, hard, lab, hard_lab)}) == 4
    assert hard_lab.manifest.protocol.rules["levels.hard.budget"] == 2


@pytest.mark.slow
def test_a_run_publishes_videos_of_an_outside_family_and_a_browser_plays_them(root, page):
    overrides = (
        "family=door",
        *QUICK[:2],
        "demo_views=false",
        f"output_root='{root}'",
        f"observe.conditions=[{VIDEO}]",
    )
    run = refscene.make_scene(refscene.load_config(*overrides, config_dir=PROJECT / "examples/door"))
    found = refscene.identify(run.observations[VIDEO], config_dir=PROJECT / "examples/door")
    assert found.theta["hinge.joint_damping"] == pytest.approx(run.theta["hinge.joint_damping"], rel=0.03)
    page.goto((run.observations[VIDEO] / "videos/hinge-pull.mp4").as_uri())
    page.evaluate("() => { const video = document.querySelector('video'); video.muted = true; return video.play() }")
    page.wait_for_function("document.querySelector('video').ended")
    assert page.evaluate(
        "['videoWidth', 'duration'].map(name => document.querySelector('video')[name])"
    ) == pytest.approx([480, 61 / 60], abs=0.01)


@pytest.mark.slow
def test_a_household_is_solved_from_its_videos(household, tmp_path, verb):
    done = refscene.export(copy_of(household, tmp_path / "run"), "two_views-none-video", tmp_path / "export")
    assert verb("identify", done.folder, "--to", tmp_path / "fitted")[0] == 0
    assert refscene.score(done.folder, tmp_path / "fitted", behaviour=False).skill.mean > 0.7
