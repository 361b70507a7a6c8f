"""Skill programs: what they compute, and what they cannot do."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rigs import Rig, harness

from refscene import ConfigError, RunError
from refscene.agent import Harness, load_harness
from refscene.agent.skills.functions import MOST_ACTIONS, NAMES
from refscene.agent.skills.program import read_program
from refscene.families.bimanual.expert import PARAMETERS


def program(body):
    return "def own():\n" + "".join(f"    {line}\n" for line in body.splitlines())


def outcome(body):
    return Rig().skill("own", program(body))


@pytest.mark.parametrize(
    "body",
    [
        "import os",
        "from os import path",
        "return ().__class__",
        "return 'a'.join([])",
        "return __import__('os')",
        "return open('x')",
        "return eval('1')",
        "return getattr(1, 'real')",
        "return (lambda: 1)()",
        "return [x for x in [1]]",
        "return f'{1}'",
        "return 9 ** 9 ** 9",
        "return 1 << 99",
        "global x",
        "class A: pass",
        "def inner(): pass",
        "try:\n    pass\nfinally:\n    pass",
        "with a: pass",
        "yield 1",
        "raise x",
        "del x",
        "return {1: 2}",
        "x = [1]\nx[0] = 2",
        "return max(*[1])",
        "return max(**a)",
        "return [abs][0](1)",
        "return b'a'",
        "return 1j",
        "return 1e999",
        "break",
        "return " + "(" * 500 + "1" + ")" * 500,
        "return " + "-" * 5000 + "1",
        "return " + "1+" * 5000 + "1",
        "x = 1\n" * 9000,
        "return \0",
        "return " + "9" * 5000,
        "return 1\n@abs\ndef f(): pass",
    ],
    ids=lambda body: repr(body[:24]),
)
def test_a_hostile_program_is_refused_before_it_runs(body):
    with pytest.raises(ConfigError, match="The skill own"):
        read_program("own", program(body)).require_known(NAMES)


@pytest.mark.ci
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("while True:\n    pass", "step_budget"),
        ("return own()", "step_budget"),
        ("for a in range(500):\n    for b in range(500):\n        pass", "step_budget"),
        ("while True:\n    go('left', tcp('left'), 0.5)", "step_budget"),
        ("x = [1]\nwhile True:\n    x = x + x", "state_limit"),
        ("x = [1]\nwhile True:\n    x = [x, x]", "state_limit"),
        ("x = 'a'\nwhile True:\n    x += x", "state_limit"),
        ("x = 3\nwhile True:\n    x *= x", "state_limit"),
        ("return range(999999999999)", "state_limit"),
        ("for n in range(99):\n    remember(n, n)", "state_limit"),
        ("\n".join(f"v{n} = 1" for n in range(70)), "state_limit"),
        ("return [1] * 999999999999", "program_error"),
        ("return '%999999999d' % 1", "program_error"),
        ("return max(1, 2, key='abs')", "program_error"),
        ("return 1 / 0", "program_error"),
        ("return abs", "program_error"),
        ("return __builtins__", "program_error"),
        ("return pose('x')", "program_error"),
        ("go('left', [0, 0, 0, 0, 0, 0, 0], 1)", "program_error"),
        ("go('third', tcp('left'), 1)", "unknown_arm"),
        ("go('left', shifted(tcp('left'), [0, 0, -0.1]), 0.000000001)", "bad_argument"),
        ("pause(999999)", "bad_argument"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_an_endless_or_greedy_program_is_stopped(body, reason):
    assert outcome(body)["reason"] == reason


def test_a_program_that_waits_for_ever_is_stopped():
    rig = Rig()
    assert rig.skill("own", program("while True:\n    pause(5)"))["reason"] == "step_budget"
    assert rig.driver.steps == MOST_ACTIONS


def test_it_computes_as_python_does():
    source = program(
        "total, found = 0, []\nfor n in range(10):\n    if n % 2 and not n == 7:\n        continue\n"
        "    elif 7 < n <= 9:\n        break\n"
        "    total += twice(n, by=n // 3)\n    found += [n]\n"
        "return [total, found[::-1][:2], 7 in found, None or 'b', -min(found[1:]) / 4]"
    )
    result = Rig().skill("own", source + "def twice(x, by=0):\n    return 2 * x + by\n")
    assert result["value"] == (2 * 19 + 5, (7, 6), True, "b", -0.5)


ATOMS = st.sampled_from(
    [
        "x",
        "y",
        "0",
        "1",
        "-1",
        "3.5",
        "999999999999",
        "'left'",
        "None",
        "True",
        "[]",
        "tcp('left')",
        "range(300)",
        "own()",
    ]
)
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds(
            "({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "//", "%", "<", "==", "in", "or"]), inner
        ),
        st.builds("[{}, {}]".format, inner, inner),
        st.builds("({})[{}]".format, inner, inner),
        st.builds("({})[{}:{}]".format, inner, inner, inner),
        st.builds(
            lambda name, values: f"{name}({', '.join(values)})", st.sampled_from(NAMES), st.lists(inner, max_size=3)
        ),
    ),
    max_leaves=6,
)
BLOCKS = st.recursive(
    st.builds("{}{}".format, st.sampled_from(["x = ", "y += ", "x, y = ", "return ", ""]), EXPRESSIONS),
    lambda inner: st.one_of(
        st.builds("{}\n{}".format, inner, inner),
        st.builds(
            lambda head, test, body: f"{head} {test}:\n    " + body.replace("\n", "\n    "),
            st.sampled_from(["while", "if", "for x in"]),
            EXPRESSIONS,
            inner,
        ),
    ),
    max_leaves=4,
)


@pytest.mark.slow
@settings(max_examples=300)
@given(BLOCKS)
def test_any_program_ends_with_a_plain_result(body):
    rig = Rig()
    result = rig.skill("own", program(f"x, y = 2, [1]\n{body}"))
    assert len(json.dumps(result, allow_nan=False)) < 200_000 and rig.driver.steps <= MOST_ACTIONS
    assert result["ok"] or result["reason"]


@settings(max_examples=200)
@given(st.data())
def test_any_damage_to_a_program_is_refused_or_reads(data):
    source = harness().skills["place"]
    start = data.draw(st.integers(0, len(source)))
    source = (
        source[:start]
        + data.draw(st.text(".()[]{}*@:=_ \nabimport\0é", max_size=8))
        + source[start + data.draw(st.integers(0, 30)) :]
    )
    try:
        assert read_program("place", source).skill.name == "place"
    except ConfigError as error:
        assert str(error).startswith("The skill place")


def test_a_refusal_does_not_advance_a_skill():
    rig = Rig(blocked_m=0.04)
    assert rig.skill("grasp", arm="left", position=(0.5, 0.2, 0.77), yaw_deg=0, width_m=0.04)["ok"]
    memory, steps = dict(rig.memory), rig.driver.steps
    result = rig.skill("place", arm="left", position=(0.5, 0.1, 0.70))
    assert (result["reason"], result["finished"], result["stopped_in"]) == ("table_clearance", [], "plan")
    assert (rig.memory, rig.driver.steps) == (memory, steps)
    assert rig.skill("place", arm="left", position=(0.5, 0.1, 0.77))["finished"][-1] == "retreat" and not rig.memory
    assert rig.skill("place", arm="left", position=(0.5, 0.1, 0.77))["reason"] == "holds_nothing"


def test_a_grasp_of_nothing_says_so():
    result = Rig().skill("grasp", arm="left", position=(0.5, 0.2, 0.77), yaw_deg=0, width_m=0.04)
    assert (result["reason"], result["stopped_in"]) == ("missed_grasp", "close")


@pytest.mark.slow
def test_the_hash_follows_all_that_decides_what_it_does(two_arms, tmp_path):
    def sha256(*overrides):
        return two_arms("stack", *overrides).extension.leader.policy.harness.sha256

    (path := tmp_path / "lift.py").write_bytes(
        b"\xef\xbb\xbf" + harness().skills["lift"].replace("\n", "\r\n").encode()
    )
    assert sha256(f"harness.skills.lift='{path}'", "+harness.note=mine") == harness().sha256
    path.write_text(harness().skills["lift"].replace("0.02", "0.03"))
    changes = (
        f"harness.skills.lift='{path}'",
        "harness.prompt=Go",
        "harness.parameters.squeeze_m=0.1",
        "planner.attempts=1",
        "harness=policy",
    )
    assert len({harness().sha256, *map(sha256, changes)}) == 6
    harness().save(stored := tmp_path / "harness.json")
    assert sha256("harness=stored", f"harness.file='{stored}'") == harness().sha256
    stored.write_text(stored.read_text().replace('"query_budget": 20', '"query_budget": 21'))
    with pytest.raises(RunError, match="changed after it was frozen"):
        load_harness(stored)


def test_a_skill_cannot_take_a_tools_name():
    with pytest.raises(ValueError, match="cannot be named done"):
        Harness.model_validate(harness().model_dump() | {"skills": {"done": "def done():\n    pass\n"}})


def test_the_expert_has_the_presets_parameters():
    assert harness().parameters == PARAMETERS
