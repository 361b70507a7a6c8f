"""Segments, cycles, graphs, the screening's rule, summaries and the selector, on episodes that are written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refscene.episodes import EpisodeResult
from refscene.taskgraph import EpisodeAnalysis, State, select_for_training, summarise
from refscene.taskgraph.graph import build_graph
from refscene.taskgraph.recovery import find_faults, screen
from refscene.taskgraph.segments import Segment, find_cycles


def episode(text, commands=None, success=False, split="development"):
    """Each word is `phase:progress`, with `!` before it for a fault and `?` for a progress that is not known."""
    states = []
    for word in text.split():
        phase, level = word.lstrip("!").split(":")
        states.append(State(phase, None if level == "?" else float(level), "fault" * word.startswith("!"), ""))
    segments = [
        Segment(state=state, samples=(n, n + 1), actions=(n, n + 1), time_s=(n, n + 1), video_s=n)
        for n, state in enumerate(states)
    ]
    faults = find_faults(segments, np.array(commands or range(len(states)))[:, None], ["retry"])
    result = EpisodeResult(episode=0, led_by="benchmark", success=success, score=100 * success, end_reason="timeout")
    found = {
        "segments": segments,
        "faults": faults,
        "cycles": find_cycles(segments),
        "label": screen(segments, faults)[0],
    }
    return EpisodeAnalysis(folder="", source=text, split=split, result=result, **found)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("reach:0 grasp:0 reach:0 grasp:0 carry:1", "no_failure_observed"),
        ("reach:0 !grasp:0 retry:0 carry:1", "recovered"),
        ("reach:0 !grasp:0 retry:0 reach:0", "attempted_not_recovered"),
        ("reach:0 !grasp:0 reach:0 carry:1", "needs_review"),
        ("retry:0 !grasp:0 carry:1", "needs_review"),
        ("carry:2 reach:1 retry:1 carry:2", "recovered"),
        ("carry:2 !reach:0 retry:0 carry:1", "attempted_not_recovered"),
        ("reach:1 !grasp:1 retry:1 carry:1", "attempted_not_recovered"),
        ("reach:0 !grasp:0 retry:? carry:1", "needs_review"),
        ("reach:0 !grasp:0 retry:0 carry:?", "needs_review"),
        ("reach:0 carry:?", "needs_review"),
        ("!reach:0 retry:0 carry:1", "recovered"),
    ],
)
def test_the_screening(text, label):
    assert episode(text).label == label


def test_a_recovery_needs_no_cycle_and_a_cycle_is_no_fault():
    straight, looping = episode("reach:0 !grasp:0 retry:0 carry:1"), episode("reach:0 grasp:0 reach:0 carry:1")
    assert (straight.label, straight.cycles) == ("recovered", [])
    assert (looping.label, [(own.first, own.last) for own in looping.cycles]) == ("no_failure_observed", [(0, 2)])


def test_a_recovery_stands_in_an_episode_that_fails():
    found = episode("reach:0 !grasp:0 retry:0 carry:1 !reach:0", success=False)
    assert (found.label, [fault.outcome for fault in found.faults]) == ("recovered", ["recovered", "needs_review"])


def test_progress_before_the_correction_is_not_its_doing():
    assert episode("reach:0 !grasp:0 carry:1 retry:1 reach:1").label == "attempted_not_recovered"


def test_a_correction_serves_no_second_fault():
    found = episode("reach:0 !grasp:0 retry:0 !grasp:0 carry:1")
    assert [(fault.correction, fault.outcome) for fault in found.faults] == [
        (2, "attempted_not_recovered"),
        (None, "needs_review"),
    ]


def test_a_correction_needs_a_changed_command():
    assert episode("reach:0 !grasp:0 retry:0 carry:1", commands=[0, 1, 1, 2]).label == "needs_review"


WORDS = st.builds(
    "{}{}:{}".format,
    st.sampled_from(["", "", "!"]),
    st.sampled_from(["a", "b", "c", "retry"]),
    st.sampled_from("0012?"),
)


@given(st.lists(WORDS, min_size=1, max_size=150))
def test_any_episode_keeps_the_order_and_its_summary_the_bounds(words):
    found = episode(" ".join(words))
    steps = [own for fault in found.faults for own in (fault.at, fault.correction, fault.recovery) if own is not None]
    assert steps == sorted(set(steps))
    summary = summarise(found)
    assert len(summary.cycles) <= 8 and all(len(own.events) <= 4 and len(own.path) <= 8 for own in summary.cycles)
    assert len(summary.last_phases) == min(12, len(words)) == len(words) - summary.left_out["phases"]
    assert len(summary.faults) + summary.left_out["faults"] == len(found.faults)


def test_a_summary_records_what_it_cuts():
    long = " ".join(f"p{n}:0" for n in range(10))
    summary = summarise(episode(f"{long} " * 6 + "p0:0 " + " ".join(f"q{n}:0 r{n}:0 q{n}:0" for n in range(9))))
    first = summary.cycles[0]
    assert (first.repeats, len(first.events), first.events_left_out, len(first.path), first.phases_left_out) == (
        6,
        4,
        2,
        8,
        3,
    )
    assert (len(summary.cycles), summary.left_out["cycles"]) == (8, 2)


def test_visits_and_supporting_episodes_are_counted_apart():
    paths = [[segment.state for segment in episode(text).segments] for text in ("a:0 b:0 a:0 b:0 a:0", "a:0 c:1")]
    graph = build_graph("task", "plugin", paths)
    assert [(node.state.phase, node.visits, node.episodes) for node in graph.nodes] == [
        ("a", 4, 2),
        ("b", 2, 1),
        ("c", 1, 1),
    ]
    assert [(edge.visits, edge.episodes) for edge in graph.edges] == [(2, 1), (2, 1), (1, 1)]


def test_the_selector_takes_eligible_successes_by_their_gain():
    texts = ("a:0 b:1", "a:0  b:1", "a:0 c:0 b:1", "a:0 !c:0 retry:0 b:1")
    pool = [episode(text, success=True) for text in texts]
    others = [episode("a:0 b:1 x:2", success=True, split=split) for split in ("selection", "test", "smoke", None)]
    others.append(episode("a:0 !y:0 retry:0 b:1 z:1"))
    chosen = select_for_training([*others, *pool], 9)
    assert chosen == select_for_training(pool, 9) and [own.episode.source for own in chosen[:2]] == [texts[3], texts[2]]
    assert chosen[0][1:] == pytest.approx((3 / 5.5 + 0.5 + 0.5, 3 / 5.5, 1, 1))
    assert chosen[-1].gain == 0, "a twin of one that was chosen adds nothing"
