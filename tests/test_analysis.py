"""`refscene analyze` on real recordings."""

import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import h5py
import numpy as np
import pytest
from helpers import BENCHMARK, BLIND, PROJECT, RECORD, TRYING

import refscene
from refscene.episodes import load_recording
from refscene.episodes.recordings.demonstrations import Demonstration
from refscene.storage.hashing import hash_file
from refscene.taskgraph import analyze, summarise
from refscene.taskgraph.packet import write_packet

pytestmark = pytest.mark.xdist_group("analysis")
INJECT, COLLECT = (f"extension.extension_cfg_dict.{name}" for name in ("inject", "data_collect"))


@pytest.fixture(scope="module")
def inject(two_arms):
    def folder(task, faults, *overrides):
        own = (f"{INJECT}.faults=[{faults}]", f"{BENCHMARK}.episode_num={faults.count(',') + 1}", *overrides)
        return refscene.run_episodes(two_arms(task, *own, extension="inject")).recording_folders[0]

    return folder


@pytest.fixture(scope="module")
def corrected(inject):
    return inject(
        "instructed_pick", "missed_grasp,slip,stall,none", "extension.split=development", "planner.regrasps=true"
    )


@pytest.fixture(scope="module")
def filmed(inject):
    pictures = (f"{RECORD}.data_collector_name=data_collect", f"{RECORD}.postprocess_list=[preview_video]")
    return inject("instructed_pick", "missed_grasp", *pictures, f"{COLLECT}.observer_cfgs.1.width=96")


def labels(folder):
    return [
        (own.result.injected.label, own.label, [fault.kind for fault in own.faults]) for own in analyze(folder).episodes
    ]


@pytest.mark.slow
def test_corrected_faults_are_found_and_a_harmless_regrasp_is_none(corrected):
    expected = [("recovered", "recovered", [kind]) for kind in ("missed_grasp", "slip", "stall")]
    assert labels(corrected) == [*expected, ("no_failure_observed", "no_failure_observed", [])]


@pytest.mark.slow
def test_pens_that_go_into_a_held_holder_are_no_fault(two_arms):
    config = two_arms("pen_holder", "seed=1", f"{COLLECT}.observer_cfgs=[]", BLIND[1], extension="record")
    (found,) = analyze(refscene.run_episodes(config).recording_folders[0]).episodes
    levels = [segment.state.progress for segment in found.segments]
    assert (found.label, levels, levels[-1]) == ("no_failure_observed", sorted(levels), 5)


@pytest.mark.slow
def test_faults_that_are_left_or_come_again(inject):
    assert labels(inject("center_three", "slip", "planner.attempts=1")) == [("needs_review", "needs_review", ["slip"])]
    again = inject("instructed_pick", "stall", "planner.attempts=2", f"{INJECT}.times=2")
    assert labels(again) == [("attempted_not_recovered", "attempted_not_recovered", ["stall", "stall"])]


@pytest.mark.slow
def test_a_recovery_in_an_episode_that_fails(inject):
    (found,) = analyze(inject("center_three", "shove", "planner.attempts=2", f"{INJECT}.times=2")).episodes
    assert (found.result.injected.label, found.label, found.result.success) == ("recovered", "recovered", False)


def rewrite(folder, change):
    """As someone would who also mends the hash."""
    with h5py.File(folder / "record.h5", "r+") as file:
        change(file)
    edit(folder, lambda manifest: manifest["files"].update({"record.h5": hash_file(folder / "record.h5")}))


def edit(folder, change):
    change(manifest := json.loads((folder / "episode.json").read_text()))
    (folder / "episode.json").write_text(json.dumps(manifest))


def swap(folder):
    shutil.copyfile(folder.with_name("episode_000001") / "record.h5", folder / "record.h5")
    rewrite(folder, lambda file: None)


DAMAGE = {
    "was changed or lost": lambda folder: (folder / "record.h5").write_bytes((folder / "record.h5").read_bytes()[:-99]),
    "record.h5 was changed or lost": lambda folder: (folder / "record.h5").unlink(),
    "does not exist": lambda folder: (folder / "episode.json").unlink(),
    "is damaged": lambda folder: (folder / "episode.json").write_text("{"),
    "never finished": lambda folder: folder.rename(folder.with_suffix(".unfinished")),
    "was recorded as": swap,
    "the manifest says": lambda folder: edit(folder, lambda manifest: manifest.update(split="test")),
    "and the manifest says": lambda folder: edit(folder, lambda manifest: manifest["result"].update(success=False)),
    "from step 0 to step": lambda folder: edit(folder, lambda manifest: manifest["result"].update(steps=9)),
    "actions/step has the shape": lambda folder: rewrite(folder, lambda file: file["actions/step"].resize(3, axis=0)),
    "is not finite": lambda folder: rewrite(folder, lambda file: file["states/body_poses"].__setitem__(5, np.nan)),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_a_damaged_or_mismatched_recording_needs_review(corrected, verb, tmp_path, words):
    DAMAGE[words](shutil.copytree(corrected, tmp_path / "take") / "episode_000000")
    status, output = verb("analyze", tmp_path / "take", "--to", tmp_path / "out")
    assert status == 1 and words in output and "1 of 4 episodes could not be analysed" in output
    stored = json.loads((tmp_path / "out/analysis.json").read_text())
    assert (stored["episodes"][0]["label"], stored["graphs"][0]["episodes"]) == ("needs_review", 3)


def test_a_copy_adds_no_support(corrected, tmp_path):
    found = analyze([corrected, corrected, shutil.copytree(corrected, tmp_path / "copy")])
    assert (len(found.episodes), len(found.repeats), found.graphs[0].episodes) == (4, 4, 4)


def test_a_plugin_of_ones_own(corrected, verb, tmp_path):
    assert "no plugin for the task 'height'" in verb("analyze", corrected, "--task", "height")[1]
    own = ("--import", PROJECT / "examples/height_plugin.py", "--task", "height")
    assert verb("analyze", corrected, *own, "--to", tmp_path)[0] == 0
    assert json.loads((tmp_path / "analysis.json").read_text())["graphs"][0]["plugin"] == "Height 1"


def test_a_summary_cites_its_source_and_has_no_coordinate(corrected):
    (found,) = analyze(corrected / "episode_000000").episodes
    text = summarise(found).model_dump_json()
    assert hash_file(corrected / "episode_000000/record.h5") in text and found.scene_id not in text
    assert not any(word in text for word in ("position", "pose", "object_", "/"))


@pytest.mark.slow
def test_a_packet_shows_the_recovery_or_says_why_not(filmed, recorded, tmp_path):
    packet = write_packet(analyze(filmed).episodes[0], tmp_path / "a")
    assert {"missed_grasp", "correction", "recovery"} <= {moment.why for moment in packet.moments}
    assert (len(packet.moments), len(packet.files), packet.fallback) == (6, 18, None)
    assert not packet.summary.eligible_for_improvement
    even = write_packet(analyze(recorded.folder).episodes[0], tmp_path / "b")
    assert (
        even.fallback
        == "No fault was found, so frames are evenly spaced. The recording has colour from only 2 cameras."
    )
    assert len(even.files) == 12


@pytest.mark.ci
def test_actions_count_as_a_datasets_rows_with_two_arms_too(inject):
    short = (f"{RECORD}.record_fps=task", f"{BENCHMARK}.timeout_per_episode=1")
    (found,) = analyze(inject("instructed_pick", "none", *short)).episodes
    rows = len(Demonstration(load_recording(found.folder)))
    assert found.result.actions == 2 * found.segments[-1].actions[1] and rows - found.segments[-1].actions[1] in (0, 1)


@pytest.mark.ci
def test_standing_still_is_a_fault_and_a_failure_with_no_fault_is_listed(pushing, verb, tmp_path):
    idle = (
        "extension=record",
        f"{RECORD}.record_observer_names=[robot]",
        f"{RECORD}.postprocess_list=[]",
        *TRYING,
        f"{BENCHMARK}.in_process=true",
        f"{RECORD}.backend_root_path='{tmp_path}'",
    )
    for seconds in (14, 2):
        refscene.run_episodes(
            pushing(*idle, f"{BENCHMARK}.required_observer_names=[robot]", f"{BENCHMARK}.timeout_per_episode={seconds}")
        )
    analysis = analyze(tmp_path)
    long, short = analysis.episodes
    assert (long.label, [fault.kind for fault in long.faults]) == ("needs_review", ["no_progress"])
    assert long.segments[long.faults[0].at].time_s[0] == pytest.approx(12.05)
    assert (short.label, analysis.unexplained) == ("no_failure_observed", [short])
    output = verb("analyze", tmp_path, "--to", tmp_path / "out")[1]
    assert "No fault explains 1 failed episode:" in output and "timeout after 2 s, in the phase approach" in output


@pytest.fixture
def served(tmp_path):
    """The address of `tmp_path` on the server of `python -m http.server`, which sends no byte ranges."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("over_http", [False, True])
def test_a_click_moves_the_video(filmed, verb, page, tmp_path, served, over_http):
    folder = shutil.copytree(filmed, tmp_path / "<b>a take #1?")
    assert verb("analyze", folder, "--to", tmp_path / "out")[0] == 0
    (found,), errors = analyze(folder).episodes, []
    page.on("pageerror", errors.append)
    page.goto(f"{served if over_http else tmp_path.as_uri()}/out/analysis.html")
    page.wait_for_function("document.querySelector('video').readyState >= 2")
    assert page.inner_text("#name").startswith("<b>a take #1?/episode_000000")
    fault = found.faults[0]
    clicks = {
        "button:has-text('correction')": fault.correction,
        "#graph circle.adverse": fault.at,
        "#timeline rect.hit >> nth=1": 1,
    }
    for target, segment in clicks.items():
        page.locator(target).first.click()
        assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(
            found.segments[segment].time_s[0], abs=0.2
        )
    assert not errors
    page.locator("#episodes tbody tr").click()
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.tagName") == "VIDEO"
    last = page.locator("#timeline rect.hit", has_text="success")
    assert float(last.get_attribute("x")) + float(last.get_attribute("width")) <= 1100


@pytest.mark.slow
def test_only_successes_that_are_not_reserved_are_selected_for_training(corrected, filmed, inject, verb, tmp_path):
    export = ("--format", "robomimic", "--select", 2, "--to")
    assert verb("dataset", corrected, *export, tmp_path / "a")[0] == 0
    episodes = json.loads((tmp_path / "a/refscene.json").read_text())["episodes"]
    assert len(episodes) == 2 and all(own["success"] and own["episode"] < 3 for own in episodes)
    assert "Exported 1 episode" in verb("dataset", filmed, *export, tmp_path / "unassigned")[1]
    failed = inject("instructed_pick", "none", f"{BENCHMARK}.timeout_per_episode=1")
    assert "None is eligible" in verb("dataset", failed, *export, tmp_path / "b")[1]
    reserved = inject("instructed_pick", "none", "extension.split=test")
    assert "recorded for the test split" in verb("dataset", reserved, "--format", "lerobot", "--to", tmp_path / "c")[1]
