"""Recordings, their replays, and the datasets made of them."""

import errno
import fcntl
import json
import shutil
import threading

import av
import h5py
import numpy as np
import pytest
from helpers import BENCHMARK, ENGINES, RECORD, REPLAY, SMALL_TABLETOP, WRIST_ONLY, cli, needs_physx, simulator
from PIL import Image
from pyarrow import parquet

import refscene
from refscene.episodes import find_recordings, load_recording
from refscene.episodes.recordings.writer import Backlog, Files
from refscene.episodes.tasks.take import Divergence, ReplayRecord
from refscene.pipeline import code_digest, source_code
from refscene.render.protocol import View

SHORT = ("extension=record", *WRIST_ONLY, f"{BENCHMARK}.timeout_per_episode=0.4", f"{BENCHMARK}.in_process=true")


def frames_of(path):
    with av.open(str(path)) as file:
        return [(frame.time, frame.to_ndarray(format="rgb24")) for frame in file.decode(video=0)]


def record(config):
    return find_recordings(refscene.run_episodes(config).recording_folders[0])


@pytest.fixture
def own(recorded, tmp_path):
    return shutil.copytree(recorded.folder, tmp_path / "episode")


@pytest.fixture
def replay(load):
    def run(folder, *overrides):
        return refscene.run_episodes(load("extension=replay", f"{REPLAY}.hdf5_path='{folder}'", *overrides))

    return run


def test_every_command_is_kept_apart_from_its_request_and_what_was_measured(recorded):
    tables, result = recorded.tables, recorded.manifest.result
    assert tables["actions/step"].tolist() == list(range(0, 12 * result.actions, 12))
    assert tables["frames/step"].tolist() == list(range(0, result.steps + 1, 48))
    assert tables["states/step"][-1] == result.steps
    requested, dispatched, measured = (tables[f"actions/{name}"] for name in ("requested", "dispatched", "measured"))
    assert (np.isnan(requested[0, 7:]).all(), requested[0, :7].tolist()) == (True, dispatched[0, :7].tolist())
    assert (np.isnan(requested[-1]).all(), np.isfinite(tables["actions/requested_ee_pose"][-1]).all()) == (True, True)
    assert 0.01 < np.abs(dispatched - measured).max() < 1
    assert measured[4].tolist() == tables["observations/robot/robot/joint_positions"][1].tolist()


def test_the_products_show_the_same_frames(recorded):
    folder, count = recorded.folder, len(recorded.tables["frames/step"])
    rgb, depth, mask = (list(recorded.images("wrist_cam", kind))[-1] for kind in ("rgb", "depth", "mask"))
    last, video = folder / f"{count:06d}/wrist_cam", frames_of(folder / "videos/wrist_cam.mp4")
    assert [time for time, _ in video] == pytest.approx(recorded.tables["frames/video_time_s"])
    for picture in (video[-1][1], np.asarray(Image.open(last / "rgb.jpeg"))):
        assert np.abs(picture.astype(int) - rgb).mean() < 5
    assert np.array_equal(np.load(last / "depth.npy"), depth)
    assert np.array_equal(Image.open(last / "mask.png"), mask)
    assert np.abs(np.asarray(Image.open(last / "depth.png")) / 1000 - depth).max() <= 0.00051
    assert len(frames_of(folder / "preview.mp4")) == count
    assert json.loads((folder / "task_summary.json").read_text())["success"] is True


@pytest.mark.parametrize("camera", ["front_right", "wrist_cam"])
def test_a_cameras_matrices_take_its_depth_to_the_cube(recorded, camera):
    names = recorded.manifest.observers["sensor"][camera]["mask_names"]
    depth, mask = (list(recorded.images(camera, kind))[-1] for kind in ("depth", "mask"))
    inner, outer = (recorded.tables[f"observations/sensor/{camera}/{k}trinsic_matrix"][-1] for k in ("in", "ex"))
    rows, columns = np.nonzero(mask == names.index("object_1"))
    local = np.linalg.solve(inner, np.array([columns + 0.5, rows + 0.5, np.ones(len(rows))]) * depth[rows, columns])
    points = np.linalg.solve(outer, np.vstack([local, np.ones(len(rows))]))[:3].T
    center = recorded.at_frames("body_poses")[-1, recorded.manifest.body_names.index("object_1"), :3]
    distances = np.linalg.norm(points - center, axis=1)
    assert len(rows) >= 4
    assert 0.0225 < distances.min() < distances.max() < 0.035 * 3**0.5


@pytest.mark.slow
def test_the_quick_frames_agree_with_the_path_tracers_masks_and_depth(load, tabletop):
    exact = View.load(tabletop.folder / "hidden/renders/A", "front_right")
    still = "extension.variation={arm_rad:0}"
    with simulator(load(*SMALL_TABLETOP, "seed=848", "demo_views=false", "until=validate", still)) as sim:
        sim.begin(0)
        quick = sim.sensors.view(sim.sensors.get("front_right"))
    assert np.mean(quick.instances == exact.instances) > 0.99
    assert np.quantile(np.abs(quick.depth_m - exact.depth_m), 0.99) < 0.005
    assert np.corrcoef(quick.rgb.ravel(), exact.rgb.ravel())[0, 1] > 0.8


@pytest.mark.slow
def test_frames_that_fall_between_steps_have_their_offset(pushing):
    (recording,) = record(pushing(*SHORT, f"{RECORD}.record_fps=25", f"{RECORD}.use_recorder_step=false"))
    tables = recording.tables
    assert tables["frames/number"][:6].tolist() == tables["frames/step"][:6].tolist() == [0, 10, 20, 29, 39, 48]
    assert tables["frames/video_offset_s"][:3] == pytest.approx([0, 0.4 / 240, 0.8 / 240])
    assert (recording.folder / "000029/rgb.jpeg").exists()


@pytest.mark.slow
def test_a_second_take_overwrites_nothing(pushing):
    first, second = (record(pushing(*SHORT))[0] for _ in "ab")
    assert (first.folder != second.folder, first.changed_files()) == (True, [])
    assert first.manifest.files["record.h5"] == second.manifest.files["record.h5"]


def test_the_backlog_is_bounded_and_drops_nothing():
    backlog, gate, done = Backlog(2), threading.Event(), []
    putter = threading.Thread(
        target=lambda: [backlog.put(lambda n=n: gate.wait() and done.append(n)) for n in range(9)]
    )
    putter.start()
    putter.join(0.3)
    assert putter.is_alive()
    gate.set()
    putter.join()
    backlog.close()
    assert done == list(range(9))


@pytest.mark.slow
def test_a_full_disk_stops_the_take_and_leaves_no_episode_that_looks_whole(pushing, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Files, "frame", full)
    with pytest.raises(OSError, match="No space"):
        refscene.run_episodes(pushing(*SHORT, f"{RECORD}.backend_root_path='{tmp_path}'"))
    assert find_recordings(tmp_path) == []
    with pytest.raises(refscene.RunError, match="never finished"):
        load_recording(next(tmp_path.glob("*/*")))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_a_replay_by_action_in_a_new_process_has_no_drift(pushing, root, engine):
    blind = (f"{RECORD}.record_observer_names=[robot]", f"{RECORD}.postprocess_list=[]", f"{BENCHMARK}.episode_num=2")
    *_, last = record(pushing(*SHORT, *blind, f"{BENCHMARK}.timeout_per_episode=20", f"extension.engine={engine}"))
    arguments = ("extension=replay", f"{REPLAY}.hdf5_path='{last.folder}/record.h5'", f"{REPLAY}.mode=action")
    result = cli(*arguments, f"output_root='{root}'", cwd=root)
    assert result.returncode == 0, result.stderr
    assert f"The replay on {engine} drifts by 0. It succeeded, as the recording did." in result.stdout


@pytest.mark.parametrize(
    ("gap", "changed_files", "blames_rounding"), [(1e-15, [], True), (1e-4, [], False), (1e-15, ["record.h5"], False)]
)
def test_a_replay_that_differs_by_rounding_fails_and_names_the_cause(gap, changed_files, blames_rounding):
    first = Divergence(step=0, field="states/x", recorded=0.5, replayed=0.5 + gap, action=None, action_step=None)
    same = {"mode": "action", "engine": "mujoco", "recorded_on": "mujoco", "tolerance": 0, "videos": []}
    found = {"drift": 0.02, "divergence": first, "recorded_success": True, "replayed_success": True}
    text = " ".join(ReplayRecord(**same, **found, changed_files=changed_files).problems)
    assert "The replay diverges at step 0" in text
    assert ("depends on the processor" in text, "whole replay is 0.02" in text) == (blames_rounding, blames_rounding)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tables", "step", "field"),
    [
        (["requested"], 240, "actions/dispatched/robot/panda_joint2"),
        (["dispatched"], 240, "actions/dispatched/robot/panda_joint2"),
        (["requested", "dispatched"], 252, "states/joint_positions/robot/panda_joint2"),
    ],
)
def test_one_altered_action_is_named_by_its_step(own, replay, tables, step, field):
    with h5py.File(own / "record.h5", "r+") as file:
        for name in tables:
            file[f"actions/{name}"][20, 1] += 1e-4
    found = replay(own, f"{REPLAY}.mode=action").replay
    assert (found.divergence.step, found.divergence.field) == (step, field)
    assert (found.divergence.action, found.divergence.action_step, found.changed_files) == (20, 240, ["record.h5"])


@pytest.mark.slow
@needs_physx
def test_a_replay_on_the_other_engine_names_where_they_part(recorded, root, verb, replay):
    other = (f"{REPLAY}.mode=action", "extension.engine=physx")
    assert replay(recorded.folder, *other, f"{REPLAY}.tolerance=0.5").replay.divergence is None
    arguments = ("extension=replay", f"{REPLAY}.hdf5_path='{recorded.folder}'", f"output_root='{root}'")
    status, output = verb(*arguments, *other, f"{REPLAY}.tolerance=1e-5")
    assert (status, "The replay diverges at step" in output, "in states/" in output) == (1, True, True)


@pytest.mark.slow
def test_a_replay_by_state_films_the_recording_from_any_camera(recorded, replay):
    cameras = "[{name:front_right,width:96},{name:side_view,eye:[0,1.2,0.6],target:[0,0,0.4],width:64}]"
    take = replay(recorded.folder, f"{REPLAY}.replay_camera_cfgs={cameras}")
    again, original = frames_of(take.folder / "front_right.mp4"), frames_of(recorded.folder / "videos/front_right.mp4")
    assert np.array_equal([frame for _, frame in again], [frame for _, frame in original])
    assert frames_of(take.folder / "side_view.mp4")[0][1].shape == (48, 64, 3)
    alone = replay(recorded.folder, f"{REPLAY}.replay_camera_cfgs={cameras}", f"{REPLAY}.spawnable_names=[drawer]")
    (_, first), *_, (_, last) = frames_of(alone.folder / "front_right.mp4")
    assert np.abs(first.astype(int) - last).mean() < np.abs(first.astype(int) - again[-1][1]).mean() / 2


@pytest.mark.slow
def test_a_replay_can_be_path_traced_through_the_recordings_own_camera(pushing, replay):
    (recording,) = record(pushing(*SHORT, f"{RECORD}.record_fps=3", "extension.wrist_camera.fovy_deg=100"))
    cameras = f"{REPLAY}.replay_camera_cfgs=[{{name:wrist_cam,width:320}}]"
    take = replay(recording.folder, cameras, f"{REPLAY}.path_trace=true", "renderer=draft")
    traced, quick = (
        frames_of(p)[-1][1] for p in (take.folder / "wrist_cam.mp4", recording.folder / "videos/wrist_cam.mp4")
    )
    assert 0.6 < np.corrcoef(traced.ravel(), quick.ravel())[0, 1] < 0.995


@pytest.mark.ci
def test_a_replay_refuses_another_scene_and_a_damaged_file(own, replay, published, tmp_path):
    with pytest.raises(refscene.RunError, match="was recorded on tabletop-"):
        replay(own, f"{REPLAY}.scene_cfg_path='{published.folder}/config.yaml'")
    with pytest.raises(refscene.RunError, match="No run under"):
        replay(own, f"output_root='{tmp_path}'")
    (own / "record.h5").write_bytes((own / "record.h5").read_bytes()[:5000])
    with pytest.raises(refscene.RunError, match="damaged"):
        replay(own)


def test_a_lerobot_export_pairs_each_frame_with_the_command_that_followed(verb, recorded, own, tmp_path):
    elsewhere = json.loads((own / "episode.json").read_text()) | {
        "scene_id": "tabletop-0"
    }  # so that it is no duplicate
    (own / "episode.json").write_text(json.dumps(elsewhere))
    status, output = verb("dataset", recorded.folder.parent, own, "--format", "lerobot", "--to", tmp_path / "set")
    assert (status, "Exported 2 episodes (2 success)" in output, "fell between frames" in output) == (0, True, True)
    info, count = json.loads((tmp_path / "set/meta/info.json").read_text()), len(recorded.tables["frames/step"])
    table = parquet.read_table(tmp_path / "set" / info["data_path"].format(chunk_index=0, file_index=1)).to_pydict()
    assert (info["total_frames"], table["index"][0], table["next.reward"][-2:]) == (2 * count, count, [0, 1])
    assert table["action"][3][:7] == pytest.approx(recorded.tables["actions/dispatched"][12, :7])
    assert table["observation.state"][3][:7] == pytest.approx(recorded.tables["actions/measured"][12, :7])
    stats = json.loads((tmp_path / "set/meta/stats.json").read_text())["action"]
    assert stats["std"] == pytest.approx(np.std(table["action"], axis=0))
    video = info["video_path"].format(video_key="observation.images.wrist_cam", chunk_index=0, file_index=1)
    assert [time for time, _ in frames_of(tmp_path / "set" / video)] == pytest.approx(table["timestamp"], abs=1e-4)
    second = parquet.read_table(tmp_path / "set/meta/episodes/chunk-000/file-000.parquet").to_pylist()[1]
    assert second["stats/action/mean"] == pytest.approx(np.mean(table["action"], axis=0))
    assert (second["stats/index/min"], np.shape(second["stats/observation.images.wrist_cam/std"])) == (
        [count],
        (3, 1, 1),
    )


def test_a_lerobot_v2_export_has_its_lists_and_a_duplicate_is_left_out(verb, recorded, own, tmp_path):
    output = verb("dataset", recorded.folder, own, "--format", "lerobot-v2.1", "--to", tmp_path / "set")[1]
    assert "Exported 1 episode" in output and "Left out 1 duplicate" in output
    meta, count = tmp_path / "set/meta", len(recorded.tables["frames/step"])
    info, (episode, task, stats) = (
        json.loads((meta / "info.json").read_text()),
        (json.loads((meta / f"{name}.jsonl").read_text()) for name in ("episodes", "tasks", "episodes_stats")),
    )
    assert (info["codebase_version"], info["total_videos"], episode["length"]) == ("v2.1", 2, count)
    assert (episode["tasks"], stats["stats"]["action"]["count"]) == ([task["task"]], [count])
    assert parquet.read_table(tmp_path / "set/data/chunk-000/episode_000000.parquet").num_rows == count
    assert len(frames_of(tmp_path / "set/videos/chunk-000/observation.images.wrist_cam/episode_000000.mp4")) == count


@pytest.mark.parametrize(("size", "hashed"), [((320, 240), True), ((64, 48), True), ((64, 48), False)])
@pytest.mark.ci
def test_a_frame_that_was_replaced_is_not_exported(verb, pushing, tmp_path, size, hashed):
    (recording,) = record(pushing(*SHORT, f"{RECORD}.backend_root_path='{tmp_path}'"))
    Image.new("RGB", size).save(recording.folder / "000003/rgb.jpeg")
    if not hashed:  # as version 0.1 recorded it
        manifest = json.loads((recording.folder / "episode.json").read_text())
        del manifest["files"]["frames.json"]
        (recording.folder / "episode.json").write_text(json.dumps(manifest))
    status, output = verb("dataset", recording.folder, "--format", "lerobot", "--to", tmp_path / "set")
    assert (status, "000003/rgb.jpeg" in output, (tmp_path / "set").exists()) == (1, True, False)


@pytest.mark.slow
def test_resume_keeps_each_finished_episode_and_plays_only_the_rest(pushing, tmp_path):
    (source := tmp_path / "own_goals.py").write_text("VERSION = 1")
    own = (f"extension.imports=['{source}']", f"{BENCHMARK}.terminate_sim_when_finished=false")
    command = (*SHORT, *own, f"{BENCHMARK}.episode_num=4", f"{RECORD}.backend_root_path='{tmp_path}'")
    take = refscene.run_episodes(pushing(*command))
    results, (folder,) = take.results, take.recording_folders
    kept = (folder / "episode_000000/record.h5").stat().st_mtime_ns
    results[1].model_copy(update={"end_reason": "interrupted"}).write(take.folder / "episode_000001.json")
    for killed in (2, 3):  # one after its recording was whole, and one before
        (take.folder / f"episode_00000{killed}.json").unlink()
    (folder / "episode_000003").rename(folder / "episode_000003.unfinished")
    assert refscene.run_episodes(pushing(*command, "extension.resume=true")).folder == take.folder
    assert (take.results, (folder / "episode_000000/record.h5").stat().st_mtime_ns) == (results, kept)
    assert sorted(path.name for path in tmp_path.glob("tabletop*/*")) == [f"episode_00000{n}" for n in range(4)]
    assert refscene.run_episodes(pushing(*command, "extension.resume=true")).results == results
    with (take.folder / "take.json").open() as held, pytest.raises(refscene.RunError, match="still playing"):
        fcntl.flock(held, fcntl.LOCK_EX)
        refscene.run_episodes(pushing(*command, "extension.resume=true"))
    other = pushing(*command, "extension.resume=true", f"{BENCHMARK}.timeout_per_episode=0.1")
    assert refscene.run_episodes(other).folder != take.folder
    source.write_text("VERSION = 2")
    for cached in (code_digest.code_digest, source_code.read_source):  # as in a new process
        cached.cache_clear()
    assert refscene.run_episodes(pushing(*command, "extension.resume=true")).folder != take.folder


def test_theta_is_taken_from_the_run_when_it_was_not_recorded(verb, recorded, pushing, own, tmp_path):
    run = refscene.make_scene(pushing("until=validate"))
    for name, arguments in (("beside", [recorded.folder]), ("named", [own, "--run", run.folder])):
        assert verb("dataset", *arguments, "--format", "lerobot", "--with-theta", "--to", tmp_path / name)[0] == 0
        (episode,) = json.loads((tmp_path / name / "refscene.json").read_text())["episodes"]
        assert (episode["seed"], episode["theta"]["object_1.mass"]) == (848, run.theta["item_0.mass"])


def test_a_robomimic_export_has_actions_in_the_unit_range(verb, recorded, tmp_path):
    assert verb("dataset", recorded.folder, "--format", "robomimic", "--to", tmp_path / "set")[0] == 0
    with h5py.File(tmp_path / "set/demos.hdf5") as file:
        demo, count = file["data/demo_0"], file["data"].attrs["total"]
        assert (json.loads(file["data"].attrs["env_args"])["type"], demo["actions"].shape) == (2, (count, 8))
        assert np.abs(demo["actions"]).max() <= 1
        assert demo["states"][:, 1:11] == pytest.approx(recorded.at_frames("joint_positions"))
        assert (list(file["mask/train"]), list(file["mask/success"])) == ([b"demo_0"], [b"demo_0"])
        now, later = demo["obs/wrist_cam_image"][()], demo["next_obs/wrist_cam_image"][()]
        assert np.array_equal(now, list(recorded.images("wrist_cam")))
        assert np.array_equal(later, [*now[1:], now[-1]])


@pytest.mark.slow
def test_an_export_refuses_what_would_make_it_wrong_and_leaves_nothing(
    verb, pushing, recorded, own, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (failed,) = record(pushing(*SHORT))
    (own / "preview.mp4").write_bytes(b"")
    for arguments, message in (
        ([own], "preview.mp4 was changed"),
        ([recorded.folder, failed.folder], "differ in their record_fps"),
        ([failed.folder, "--only-successes"], "no episode to export. Found: 1 timeout"),
        ([shutil.copytree(failed.folder, tmp_path / "a/b/c/d/moved"), "--with-theta"], "record_theta=true"),
        ([failed.folder, "--to", own], "not an empty folder"),
    ):
        status, output = verb("dataset", "--format", "lerobot", "--to", tmp_path / "set", *arguments)
        assert (status, message in output, (tmp_path / "set").exists()) == (1, True, False), output


@pytest.mark.slow
def test_recordings_and_exports_hold_theta_and_the_seed_only_when_asked(load, verb, tmp_path):
    scene = ("family=tabletop", "seed=7391824", "engine=mujoco", *SHORT)
    theta = refscene.make_scene(load(*scene)).theta
    texts = [b"7391824", *(f"{value}".encode() for value in theta.values())]
    numbers = [np.float64(value).tobytes() for value in theta.values()] + [np.int64(7391824).tobytes()]

    def leaks(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {
            p.name for p in files if any(x in p.read_bytes() + bytes(p.relative_to(tmp_path)) for x in texts + numbers)
        }

    for asked in ("false", "true"):
        record(load(*scene, f"{RECORD}.record_theta={asked}", f"{RECORD}.backend_root_path='{tmp_path / asked}'"))
    for form in ("lerobot", "robomimic"):
        verb("dataset", tmp_path / "true", "--format", form, "--to", tmp_path / form)
    verb("dataset", tmp_path / "true", "--format", form, "--to", tmp_path / "asked", "--with-theta")
    found = [leaks(tmp_path / name) for name in ("false", "lerobot", "robomimic", "true", "asked")]
    assert found == [set(), set(), set(), {"hidden.json"}, {"refscene.json"}]
    assert (tmp_path / "lerobot/meta/info.json").exists()
