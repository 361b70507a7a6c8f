"""Paired reports, the selection rule, candidates, splits and proposers."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rigs import harness
from scipy.stats import binomtest
from servers import call
from test_taskgraph import episode

import refscene
from refscene.episodes import EpisodeResult
from refscene.errors import InfrastructureError
from refscene.improve import Plan, Side, pair
from refscene.improve.candidates import Change, child_of, require_declared
from refscene.improve.compared_episodes import PlannedEpisode
from refscene.improve.layouts import are_near, choose_layouts
from refscene.improve.paired import sign_test
from refscene.improve.plan import Layouts
from refscene.improve.proposers import Brief, at_random, by_model, by_rules
from refscene.improve.review import Review, require_development
from refscene.improve.selection import choose, objection
from refscene.taskgraph import summarise

PLAN = Plan(
    tasks=(),
    layouts=Layouts(development=1, selection=1, test=1),
    generations=1,
    candidates=2,
    proposer="rules",
    space={"squeeze_m": (0.001, 0.008, 0.01, 0.012), "query_budget": (2, 20, 40), "speed_m_s": (0.3, 0.6)},
    skills=("lift",),
)


def side(*scores, calls=1, scenes=None, **conditions):
    """The first half is of one task, and the second of another."""
    units = []
    for number, score in enumerate(scores):
        ended = {
            "success": score == 100,
            "score": score or 0,
            "end_reason": "infrastructure" if score is None else "timeout",
        }
        result = EpisodeResult(episode=number, led_by="benchmark", usage={"calls": calls}, **ended)
        task = "ab"[2 * number // len(scores)]
        units.append(
            PlannedEpisode(
                scene_id=f"s{number % (scenes or 99)}", episode=number, task=task, result=result, conditions=conditions
            )
        )
    return Side(name="", units=units)


def test_a_paired_report():
    total = pair(side(100, 100, 100, 0, 50, 20), side(100, 0, 50, 100, 50, 10, calls=2)).total
    assert (total.both, total.only, total.neither, total.successes) == (1, (2, 1), 2, (3, 2))
    assert (total.score_wins, total.score_ties, total.usage) == ((3, 1), 2, {"calls": (6, 12)})
    assert (total.p_success, total.p_score) == (1, 0.625)


@given(st.integers(0, 60), st.integers(1, 60))
def test_the_exact_test_is_scipys(wins, losses):
    assert sign_test(wins, losses) == pytest.approx(binomtest(wins, wins + losses).pvalue)


def test_episodes_of_one_scene_are_not_independent_evidence():
    assert pair(side(*[0] * 8), side(*[100] * 8)).total.p_success == 2 / 2**8
    assert pair(side(*[0] * 8, scenes=2), side(*[100] * 8, scenes=2)).total.p_success == 0.5


@pytest.mark.parametrize(
    ("child", "words"),
    [
        (side(100, None), "no result"),
        (side(100), "Only A"),
        (side(100, 100, engine="physx"), "different conditions: engine"),
    ],
)
def test_a_missing_episode_or_another_condition_voids_a_comparison(child, words):
    paired = pair(side(0, 0), child)
    assert words in paired.text() and paired.total is None and choose([paired]) is None


@pytest.mark.parametrize(
    ("child", "words"),
    [
        ((100, 40, 100, 0), "ties"),
        ((100, 30, 100, 100), "loses score on a"),
        ((100, 100, 90, 90), "loses successes on b"),
        ((0, 0, 0, 0), "loses"),
    ],
)
def test_a_worse_or_equal_child_is_rejected(child, words):
    paired = pair(side(100, 40, 100, 0), side(*child, calls=0))
    assert words in objection(paired) and choose([paired]) is None


def test_those_that_qualify_rank_by_successes_then_score_then_cost():
    children = [
        side(90, 90),
        side(100, 10, calls=1),
        side(100, 20, calls=9),
        side(100, 20, calls=5),
        side(100, 20, calls=5),
    ]
    comparisons = [pair(side(0, 0), child) for child in children]
    assert [choose(comparisons[:count]) for count in range(6)] == [None, 0, 1, 2, 3, 3]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("squeeze_m", 0.008, "changes nothing"),
        ("squeeze_m", 0.5, "outside the space"),
        ("timeout_per_episode", 99, "outside the space"),
        ("grasp", "def grasp():\n    pass\n", "may not change"),
        ("lift", "def lift(arm: arm):\n    pass\n", "must take the parameters"),
        ("lift", "def lift(arm: arm, height_m: number = 1):\n    import os\n", "no Import"),
        ("lift", "README.md", "only functions"),
    ],
)
def test_a_candidate_stays_within_what_is_declared(name, value, words):
    with pytest.raises(refscene.ConfigError, match=words):
        child_of(harness(), Change(name=name, value=value), PLAN)


def test_a_child_with_another_model_is_no_candidate():
    child = child_of(harness(), change := Change(name="query_budget", value=2), PLAN)
    other = child.model_copy(update={"planner": child.planner.model_copy(update={"attempts": 9})})
    with pytest.raises(refscene.ConfigError, match=r"changes planner\.attempts, query_budget"):
        require_declared(harness(), other, change)


def test_near_duplicates_are_found_whatever_the_objects_names():
    places = np.array([[0.4, 0, 0], [0.5, 0.2, 0], [0.6, -0.1, 0]])
    assert are_near(places, places[::-1] + 0.01, 0.02)
    assert not are_near(places, places[[0, 0, 1]], 0.02) and not are_near(places, places + 0.02, 0.02)


@pytest.mark.slow
def test_splits_pass_over_near_duplicates_and_give_up_if_all_are(two_arms, load):
    wanted = Layouts(development=2, selection=2, test=2, near_m=0.15)
    splits = choose_layouts({"stack": two_arms("stack")}, wanted, failed=[two_arms("stack").scene_id])
    assert len({own.content for members in splits.members.values() for own in members}) == 6
    assert (
        splits.passed_over["stack 0"] == "It fails a check."
        and "near-duplicate" in list(splits.passed_over.values())[1]
    )
    with pytest.raises(refscene.ConfigError, match="vary too little"):
        choose_layouts({"stack": two_arms("stack")}, wanted.model_copy(update={"near_m": 1.0}), failed=[])


@pytest.mark.parametrize("split", ["selection", "test", "smoke", None])
def test_no_other_split_can_reach_a_proposer(split):
    found = episode("a:0 b:1", split=split)
    with pytest.raises(refscene.RunError, match="no proposer may see it"):
        require_development(found, "", [""])
    with pytest.raises(ValueError, match="only development episodes"):
        Review(harness="", summaries=[summarise(found)], findings={}, packets=[])


def test_nor_can_a_scene_of_another_split_that_was_recorded_as_development():
    with pytest.raises(refscene.RunError, match="no proposer may see it"):
        require_development(episode("a:0 b:1"), "", ["another"])


def brief(plan=PLAN, tried=(), **findings):
    review = Review(harness="", summaries=[summarise(episode("reach:0 !grasp:0"))], findings=findings, packets=[])
    return Brief(harness(), plan, 1, list(tried), review, Path())


def test_the_rules_answer_the_findings_and_repeat_nothing():
    first = by_rules(brief(slip=["x", "y"], query_budget=["y"])).changes
    assert [(str(own), own.evidence) for own in first] == [("squeeze_m=0.012", ("x", "y")), ("query_budget=40", ("y",))]
    assert list(map(str, by_rules(brief(tried=first, slip=["x"], query_budget=["y"])).changes)) == [
        "speed_m_s=0.3",
        "squeeze_m=0.01",
    ]
    assert not by_rules(brief()).changes


def test_the_baseline_has_as_many_candidates():
    changes = at_random(brief()).changes
    assert (
        len({child_of(harness(), own, PLAN).sha256 for own in changes}) == 2 and changes == at_random(brief()).changes
    )


def test_a_model_proposes_a_program_and_is_refused_a_hostile_one(endpoint):
    plan = Plan.model_validate(
        PLAN.model_dump() | {"proposer": "model", "model": {"address": endpoint.address, "model": "m", "retries": 0}}
    )
    source = harness().skills["lift"].replace("0.02", "0.01")
    hostile = call("propose", name="lift", value=source + "    open('x')\n", why="")
    endpoint.replies = [
        hostile,
        call("propose", name="lift", value=source, why="w", evidence=["reach:0 !g", "invented"]),
        hostile,
    ]
    found = by_model(brief(plan))
    assert [(own.key, own.evidence) for own in found.changes] == [("skills.lift", ("reach:0 !grasp:0",))]
    assert "no function 'open'" in found.refused[0] and found.usage["requests"] == 4
    assert json.loads(endpoint.texts(0).splitlines()[0])["summaries"][0]["faults"]
    endpoint.replies = [{"status": 500}]
    with pytest.raises(InfrastructureError):
        by_model(brief(plan))
