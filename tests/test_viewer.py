"""The viewer, in a real browser and without one."""

import re
import signal
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
from helpers import ENGINES_PHYSX_SLOW, SMALL_TABLETOP, command, free_port
from playwright.sync_api import expect

import refscene
from refscene.cli import view
from refscene.storage.hashing import hash_tree
from refscene.usd.read_visuals import read_visuals
from refscene.viewer.live import Live
from refscene.viewer.panel import Panel
from refscene.viewer.target_slider import TargetSlider


@pytest.fixture
def port():
    return free_port()


@pytest.mark.slow
def test_a_slider_moves_the_arm_and_the_scripted_pull_opens_the_drawer(page, copied, port):
    before, requests = hash_tree(copied.folder), []
    with subprocess.Popen(command("view", copied.folder, "--port", port), stdout=subprocess.PIPE, text=True) as viewer:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", viewer.stdout.readline())[0]
            sockets = subprocess.check_output(["ss", "-Hltunp"], text=True).splitlines()
            assert [line.split()[4] for line in sockets if f"pid={viewer.pid}," in line] == [address[7:]]
            page.on("request", lambda request: requests.append(request.url))
            page.set_viewport_size({"width": 820, "height": 400})  # it is drawn in software
            page.set_default_timeout(90_000)
            page.goto(address)
            first_joint = page.locator("table.feedback tr", has_text="panda_joint1")
            expect(first_joint).to_have_text(re.compile(r"\)0\.00"), timeout=90_000)
            page.get_by_role("slider").first.press("End")
            expect(first_joint).to_have_text(re.compile(r"\)16[56]\.\d\d166\.00"), timeout=90_000)
            page.get_by_role("button", name="Pause").dispatch_event("click")
            box = page.get_by_text("Joint 4 (°)").locator("xpath=following::input[@inputmode='decimal'][1]")
            box.fill("")
            box.press_sequentially("-120", delay=150)
            expect(page.locator("table.feedback tr", has_text="panda_joint4")).to_contain_text(
                "-120.00", timeout=90_000
            )
            expect(page.locator("table.status")).to_contain_text("will move when you press Play")
            assert page.locator("table.hand tr").first.inner_text().split() == ["x", "y", "z"]
            page.get_by_role("button", name="Scripted pull").dispatch_event("click")
            expect(page.locator("table.status")).to_contain_text("Task passed", timeout=120_000)
            assert float(page.locator("table.joints td").nth(1).inner_text().split()[0]) >= 0.18
        finally:
            viewer.send_signal(signal.SIGINT)
    assert viewer.returncode == 0
    assert [url for url in requests if not url.startswith((address, "blob:", "data:"))] == []
    assert hash_tree(copied.folder) == before


@pytest.mark.ci
@pytest.mark.parametrize("engine", ENGINES_PHYSX_SLOW)
def test_the_self_test_works_every_control(verb, tabletop, port, engine):
    status, output = verb("view", tabletop.folder, "--self-test", "--engine", engine, "--port", port)
    assert (status, "23 of 23 passed" in output) == (0, True), output


def test_the_self_test_fails_when_a_control_does_nothing(verb, door, port, monkeypatch):
    monkeypatch.setattr(Live, "start_replay", lambda self, engine: None)
    status, output = verb("view", door.folder, "--self-test", "--port", port)
    assert (status, "joint_gap is" in output) == (1, True)


def test_a_task_that_misses_its_goal_fails(verb, copied, port):
    copied.usd.write_text(copied.usd.read_text().replace("FrictionEffort = 2.13293", "FrictionEffort = 200"))
    status, output = verb("view", copied.folder, "--self-test", "--port", port)
    assert (status, "final_slide_m is" in output) == (1, True)


@pytest.mark.ci
def test_a_recording_is_played_on_its_own_scene(verb, recorded, port):
    status, output = verb("view", recorded.folder, "--self-test", "--port", port)
    assert status == 0, output
    assert re.search(r"passed +episode 0, which ended by success plays to its end", output)


@pytest.mark.slow
def test_an_episode_waits_to_be_played_and_can_be_sought(page, recorded, port):
    with subprocess.Popen(
        command("view", recorded.folder, "--port", port), stdout=subprocess.PIPE, text=True
    ) as viewer:
        try:
            page.set_viewport_size({"width": 820, "height": 400})
            page.goto(re.search(r"http://127\.0\.0\.1:\d+", viewer.stdout.readline())[0])
            status = page.locator("table.status")
            expect(status).to_contain_text("0.00 s, paused", timeout=90_000)
            page.get_by_role("slider").first.press("End", timeout=90_000)
            expect(status).to_contain_text(f"{recorded.manifest.result.duration_s:.2f} s, paused", timeout=90_000)
        finally:
            viewer.send_signal(signal.SIGINT)


def test_of_a_number_that_is_typed_only_the_whole_is_commanded():
    commanded, refusals = [], []
    handle = SimpleNamespace(label="Joint 4", min=-176.0, max=-4.0, value=-149.0)
    slider = TargetSlider(handle, commanded.append, refusals.append)
    for typed in (-1, -12, -120):
        slider.changed(typed)
    slider.commit()
    slider.changed(-121)  # a drag
    slider.changed(30)
    slider.commit()
    assert (commanded, len(refusals)) == ([-120, -121], 1)


def test_a_browser_that_reloads_starts_from_the_chosen_preset(load, tabletop, port):
    with view._server(port, "") as server, closing(Live(tabletop, load(*SMALL_TABLETOP))) as live:
        Panel(server, live, read_visuals(tabletop.usd)).actions["Preset"]("top_down")
        assert server.initial_camera.position == pytest.approx(live.scene.cameras["top_down"].eye, abs=0.01)


@pytest.mark.ci
def test_of_several_runs_one_with_a_scene_is_shown_and_one_without_says_why(verb, bench, door, port):
    bench.ask("gate-1")
    with pytest.raises(refscene.GateError) as failure:
        refscene.make_scene(bench.config("seed=1"))
    for name in ("view", "inspect", "validate"):
        assert "it failed in sampling. This seed is unlucky." in verb(name, failure.value.folder)[1]
    assert verb("view", door.folder, failure.value.folder, "--self-test", "--port", port)[0] == 0
