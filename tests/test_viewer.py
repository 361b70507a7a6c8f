"""The viewer, in a real browser and without one."""

import re
import signal
import subprocess

import pytest
from helpers import ENGINES_PHYSX_SLOW, command, free_port
from playwright.sync_api import expect

from refscene.storage.hashing import hash_tree
from refscene.viewer.live import Live


@pytest.fixture
def port():
    return free_port()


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
            page.get_by_role("button", name="Scripted pull").dispatch_event("click")
            expect(page.locator("table.status")).to_contain_text("Task passed", timeout=120_000)
            assert float(page.locator("table.joints td").nth(1).inner_text().split()[0]) >= 0.18
        finally:
            viewer.send_signal(signal.SIGINT)
    assert viewer.returncode == 0
    assert [url for url in requests if not url.startswith((address, "blob:", "data:"))] == []
    assert hash_tree(copied.folder) == before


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


def test_a_recording_is_played_on_its_own_scene(verb, recorded, port):
    status, output = verb("view", recorded.folder, "--self-test", "--port", port)
    assert status == 0, output
    assert re.search(r"passed +episode 0, which ended by success plays to its end", output)
