"""The agent on hardware, against simulated arms that misbehave as real ones do."""

import json
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import PROJECT
from mcap.reader import make_reader

import refscene
from refscene.agent import Call, Planner, PlannerConfig
from refscene.episodes import load_recording, stereotype
from refscene.hardware import LeRobotArms, SimulatedArms, load_cell, run_on_hardware
from refscene.taskgraph import analyze

PROMPTS = []


@stereotype.register_config("nodding")
class NoddingConfig(PlannerConfig):
    sees = False


@stereotype.register_model("nodding")
class Nodding(Planner):
    """Looks, lowers the left hand by 20 cm, and is done."""

    def decide(self, situation):
        PROMPTS.append(situation.prompt)
        left = situation.state["arms"]["left"]
        goal = {"position": np.add(left["position"], (0, 0, -0.2)).tolist(), "quaternion": left["quaternion"]}
        calls = [Call("detect_objects"), Call("move_to", {"arm": "left", **goal, "axis": left["axis"]}), Call("done")]
        return calls[min(len(situation.turns), 2)]


class Scripted:
    def __init__(self, *answers, typed=()):
        self.answers, self.lines, self.questions = list(answers), list(typed), []

    def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else None

    def typed(self):
        line = self.lines.pop(0) if self.lines else None
        return [] if line is None else [line]


class Faulty:
    """Simulated arms with one fault, which begins once the reset is over."""

    is_simulated = True

    def __init__(self, arms, on_read=None, on_write=None, after=70):
        self.arms, self.on_read, self.on_write, self.after, self.sent = arms, on_read, on_write, after, []
        self.connect, self.close = arms.connect, arms.close

    def read(self, cameras):
        reading = self.arms.read(cameras)
        return self.on_read(reading) if self.on_read and len(self.sent) >= self.after else reading

    def write(self, targets):
        self.sent.append(targets)
        self.arms.write(self.on_write(self) if self.on_write and len(self.sent) > self.after else targets)


@pytest.fixture
def play(two_arms, tmp_path):
    config = two_arms("instructed_pick", "harness.cameras={head:320,left_wrist_cam:48,right_wrist_cam:48}")
    harness = config.extension.leader.policy.harness

    def run(operator, *, planner=None, move=True, stops=None, wrap=None, **fault):
        arms = SimulatedArms(config, harness.cameras)
        driver = wrap(arms) if wrap else Faulty(arms, **fault)
        own = harness if planner == "rules" else harness.model_copy(update={"planner": NoddingConfig()})
        limits = arms.cell.stops.model_copy(
            update={"stale_s": 5.0, "link_s": 60.0} | (stops or {})
        )  # for a busy machine
        cell = arms.cell.model_copy(update={"stops": limits})
        result, folder = run_on_hardware(
            arms.instruction, own, config.robot, cell, driver, move=move, operator=operator, to=tmp_path
        )
        lines = [json.loads(line) for line in (folder / "ticks.jsonl").read_text().splitlines()]
        return result, folder, lines, driver, arms

    return run


class LikeLeRobot:
    """A stand-in for LeRobot's `Robot`, in degrees and millimetres, with late commands and dropped frames."""

    is_calibrated = True

    def __init__(self, arms):
        self.arms, self.waiting, self.reads = arms, [], 0
        self.keys = {arm: [f"{arm}_{n}.pos" for n in range(8)] for arm in arms.cell.arms}
        self.action_features = dict.fromkeys(np.ravel(list(self.keys.values())), float)
        self.disconnect, self.connect = arms.close, lambda calibrate: arms.connect()

    def get_observation(self):
        self.reads += 1
        reading = self.arms.read(() if self.reads % 3 else self.wanted)
        seen = {
            k: 10 + np.degrees(v) for arm, row in reading.arms.items() for k, v in zip(self.keys[arm], row, strict=True)
        }
        return seen | reading.rgb | {f"{name}_depth": (1000 * d).astype(np.uint16) for name, d in reading.depth.items()}

    def send_action(self, action):
        self.waiting.append({arm: np.radians([action[key] - 10 for key in keys]) for arm, keys in self.keys.items()})
        self.arms.write(self.waiting[max(len(self.waiting) - 3, 0)])


def behind_lerobot(arms):
    robot = LikeLeRobot(arms)
    joints = {
        arm: [{"key": key, "scale": 180 / np.pi, "offset": 10.0} for key in keys] for arm, keys in robot.keys.items()
    }
    driver = LeRobotArms({"joints": joints}, robot)
    driver.is_simulated, read = True, driver.read
    driver.read = lambda cameras: (setattr(robot, "wanted", cameras), read(cameras))[1]
    return driver


def test_the_planner_picks_through_late_commands_and_dropped_frames_and_all_is_recorded(play):
    operator = Scripted("y", "yes", "all", "")
    result, folder, lines, _, arms = play(operator, planner="rules", wrap=behind_lerobot)
    assert arms.succeeded and len(operator.questions) == 4 and "grasp" in operator.questions[1]
    assert (result.end_reason, result.judged_by, result.success, result.counts) == (
        "controller_done",
        "nobody",
        False,
        False,
    )
    ticks = [line for line in lines if "verdict" in line]
    assert {tick["verdict"] for tick in ticks} == {"sent"} and 0.01 < max(tick["error_rad"] for tick in ticks) < 1
    with (folder / "episode.mcap").open("rb") as file:
        messages = [(channel.topic, json.loads(each.data)) for _, channel, each in make_reader(file).iter_messages()]
    assert [data for topic, data in messages if topic == "/ticks"] == ticks and "/cameras/head" in dict(messages)
    (episode,) = analyze(folder).episodes
    assert "carry" in [segment.state.phase for segment in episode.segments] and not (episode.faults or episode.eligible)
    assert len(load_recording(folder).at_frames("joint_positions")) == len(ticks)


def test_a_dry_run_is_the_default_and_sends_nothing(play):
    result, _, lines, driver, _ = play(Scripted("all"), move=False)
    assert np.ptp([line["measured"]["left"] for line in lines if "verdict" in line], axis=0).max() == 0
    assert (driver.sent, result.end_reason, result.counts) == ([], "dry_run", False)
    assert {line["verdict"] for line in lines if "verdict" in line} == {"dry_run"}
    assert run_on_hardware.__kwdefaults__["move"] is False


def test_only_a_scored_episode_on_real_arms_and_without_help_counts(play, monkeypatch):
    result, *_ = play(Scripted("all", "100"))
    assert (result.led_by, result.score, result.counts) == ("rehearsal", 100, False)
    monkeypatch.setattr(Faulty, "is_simulated", False)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with pytest.raises(refscene.ConfigError, match="only from a terminal"):
        play(None)
    assert play(Scripted("stop", "100"))[0].judged_by == "nobody"
    result, *_ = play(Scripted("y", "", "y", "fine", "100"))
    assert (result.success, result.score, result.judged_by, result.counts) == (True, 100, "operator", True)
    result, _, lines, driver, _ = play(Scripted("y", "mind the cup", "100", typed=[None, "slower"]))
    assert (result.interventions, result.counts) == (2, False) and PROMPTS[-1].endswith("- slower\n- mind the cup")
    assert [line["text"] for line in lines if line.get("event") == "hint"] == ["slower", "mind the cup"]
    assert np.ptp([each["left"] for each in driver.sent[-30:]], axis=0).max() == 0  # the declined move


def test_what_was_said_before_ctrl_c_is_in_the_log(play):
    class Interrupting(Scripted):
        def ask(self, question):
            if "Approve" in question and not self.answers:
                raise KeyboardInterrupt
            return super().ask(question)

    result, _, lines, *_ = play(Interrupting("y"))
    assert result.end_reason == "operator_stop" and [line["tool"] for line in lines if "tool" in line][-1] == "move_to"


def fail(_):
    raise OSError("the cable is out")


STOPS = {
    "an old state": ("stale_state", {"on_read": lambda reading: replace(reading, age_s=6.0)}),
    "a state that is NaN": (
        "stale_state",
        {"on_read": lambda r: replace(r, arms=r.arms | {"left": np.full(8, np.nan)})},
    ),
    "a dead camera": ("stale_state", {"on_read": lambda r: replace(r, rgb={}), "stops": {"frame_s": 0.2}, "after": 9}),
    "a jammed arm": ("tracking_error", {"on_write": lambda driver: driver.sent[driver.after - 1]}),
    "an encoder that wraps": (
        "tracking_error",
        {"on_read": lambda r: replace(r, arms=r.arms | {"left": r.arms["left"] - 3 * np.eye(8)[6]})},
    ),
    "a failed read": ("link_lost", {"on_read": fail}),
    "a failed write": ("link_lost", {"on_write": fail}),
    "a joint with an offset": (
        "reset_mismatch",
        {
            "on_write": lambda driver: {arm: row + 0.1 * np.eye(8)[5] for arm, row in driver.sent[-1].items()},
            "after": 0,
        },
    ),
}


@pytest.mark.parametrize("fault", STOPS)
def test_a_fault_stops_the_episode_and_is_logged(play, fault):
    reason, settings = STOPS[fault]
    result, folder, lines, driver, _ = play(Scripted("all"), **settings)
    last = [line for line in lines if "verdict" in line][-1]
    assert (result.end_reason, last["verdict"], result.counts) == (reason, reason, False)
    assert np.abs(np.diff([each["left"][:7] for each in driver.sent], axis=0)).max() <= 0.08 + 1e-9
    assert analyze(folder).episodes[0].segments


def test_a_driver_that_hangs_is_a_lost_link_and_gets_no_further_command(play):
    release = threading.Event()
    result, _, _, driver, arms = play(
        Scripted("all"), on_write=lambda d: release.wait() and d.sent[-1], stops={"link_s": 2.0}
    )
    release.set()
    time.sleep(0.2)
    assert (result.end_reason, len(driver.sent)) == ("link_lost", 71) and "did not answer" in result.detail
    arms.close()


@pytest.mark.parametrize(
    ("operator", "most_sent"),
    [(Scripted(), 0), (Scripted("n"), 0), (Scripted("y", "stop"), 99), (Scripted("a", typed=[None, None, ""]), 3)],
)
def test_the_operator_can_stop_it_and_no_answer_is_no_approval(play, operator, most_sent):
    result, _, _, driver, _ = play(operator)
    assert result.end_reason == "operator_stop" and len(driver.sent) <= most_sent


def test_the_wrist_camera_is_kept_clear_of_the_table_and_a_wrong_cell_is_refused(load, tmp_path):
    from refscene.agent.refusal import ToolRefusal
    from refscene.agent.safety import Guard

    cell, robot = load_cell(PROJECT / "examples/cell.yaml"), load("robot=so101").robot
    home, camera = np.array(robot.spec.home), cell.cameras["head"]
    lower = np.add(home, (0, 0.15, 0.15, -0.3, 0))[None]
    Guard(cell.workcell(robot)).require_clear("robot", lower, {"robot": home})
    long_lens = camera.model_copy(
        update={"arm": "robot", "pose": camera.pose.model_copy(update={"position": (0, 0, 0.16)})}
    )
    with pytest.raises(ToolRefusal, match="wrist camera"):
        guard = Guard(cell.model_copy(update={"cameras": {"wrist": long_lens}}).workcell(robot))
        guard.require_clear("robot", lower, {"robot": home})
    with pytest.raises(refscene.ConfigError, match="needs a home"):
        cell.workcell(load().robot)
    config = load("robot=so101", "extension=agent")
    with pytest.raises(refscene.ConfigError, match="left_wrist_cam"):
        run_on_hardware("Wave.", config.extension.leader.policy.harness, robot, cell, None, to=tmp_path)


@pytest.mark.ci
def test_the_verb_rehearses_with_answers_from_its_input(root):
    scene = ("family=bimanual", "family.task=instructed_pick", "seed=0", f"output_root='{root}'")
    command = [sys.executable, "-m", "refscene", "hardware", "simulated", *scene, "--move"]
    done = subprocess.run(command, input="all\n100\n", text=True, capture_output=True, check=True)
    assert "controller_done, with a score of 100" in done.stdout
