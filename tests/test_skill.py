"""Skill and calibration, against values that are worked out by hand and against simulation."""

import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import copies
from hypothesis import given
from hypothesis import strategies as st

import refscene
from refscene.observe.labelled import LabelledScene
from refscene.observe.probes import Gauge, JointProbe
from refscene.observe.revealable import of_probes, revealable_keys
from refscene.scene.theta import Prior
from refscene.scoring.means import bounded_mean
from refscene.scoring.question import Question
from refscene.scoring.skill import Marks, skill_difference, verdict
from refscene.scoring.submission import Submission

DYNAMICS = ["drawer.mass", "drawer_slide.joint_damping", "drawer_slide.joint_friction"]


def question_of(run):
    (reference,) = refscene.ReferenceStore(run.folder).references
    return Question(reference.record, "text-none", reference.bundle, reference.sha256, reference.revealable)


@pytest.fixture(scope="module")
def question(tabletop):
    return question_of(tabletop)


def skill(question, estimate):
    return Marks([question], [(0, Submission(estimate))]).skill.mean


def test_the_truth_has_one_the_median_zero_and_no_answer_minus_one(question):
    assert [skill(question, answer) for answer in (question.record.theta, question.baseline, {})] == [1, 0, -1]
    truth, median = question.record.theta["drawer.mass"], question.baseline["drawer.mass"]
    a_third_of_the_error = {"drawer.mass": truth * (median / truth) ** (1 / 3)}
    assert skill(replace(question, revealable=["drawer.mass"]), a_third_of_the_error) == pytest.approx(0.5)


@given(st.data())
def test_leaving_a_value_out_never_raises_skill(question, data):
    values = st.one_of(st.floats(1e-3, 10), st.floats(1e-300, 1e100))
    estimate = data.draw(st.dictionaries(st.sampled_from(question.withheld), values, min_size=1))
    for key in estimate:
        without = skill(question, {other: value for other, value in estimate.items() if other != key})
        assert -1 <= without <= skill(question, estimate) <= 1


def test_skill_counts_what_the_probes_reveal(published, tabletop, door):
    assert question_of(published).counted == DYNAMICS
    assert set(question_of(door).counted) == {"door.mass", "hinge.joint_damping", "hinge.joint_friction"}
    cube = question_of(tabletop)
    smaller = min(("table.contact_friction", "object_1.contact_friction"), key=cube.record.theta.get)
    assert set(cube.withheld) - set(cube.counted) == {smaller}


def test_what_is_revealed_follows_the_sensitivity_of_the_evidence(tabletop, question):
    record, gauge = question.record, Gauge(rate_hz=120, noise_m=1e-4, noise_rad=2e-4)

    def revealed(*probes, gauge=gauge, known=()):
        keys = revealable_keys(
            LabelledScene(tabletop.scene, record.labels), record.priors, of_probes(probes, gauge), known
        )
        return [key.partition(".")[2] for key in keys]

    glide = record.scored_probes["object_1-glide"]  # it coasts, which shows no mass
    assert revealed(glide) == ["contact_friction"]
    assert revealed(glide, gauge=gauge.model_copy(update={"noise_m": 1.0})) == []
    steady = JointProbe(subject="drawer_slide", efforts=(2.0,), each_s=0.5, reach=0.19)
    assert "joint_friction" not in revealed(steady)  # one steady force cannot tell a rough drawer from a heavy one
    assert revealed(steady, known=["drawer.mass"]) == ["joint_damping", "joint_friction"]
    assert len(revealed()) == len(record.theta) - len(record.inert)


def test_saying_nothing_loses_to_a_poor_guess_and_the_command_says_so(published, tmp_path, verb):
    key, guesses = copies(published, tmp_path, 2)
    (silent := tmp_path / "silent").mkdir()
    for id in "01":
        (guesses / f"{id}.txt").write_text(f"```json\n{json.dumps(dict.fromkeys(DYNAMICS, 50 + int(id)))}\n```")
        (silent / f"{id}.md").write_text("I cannot determine these.")
    scores = json.loads(verb("score", key, silent, "--json")[1])
    assert (scores["skill"], scores["answered"]) == ({"mean": -1, "low": -1, "high": -1}, 0)
    assert json.loads(verb("score", key, guesses, "--json")[1])["skill"]["mean"] > -1
    output = verb("score", key, guesses, "--against", silent, "--html", tmp_path / "page.html")[1]
    assert "2 refused" in output and "100%:0%" in output and "inert in 2" in output and "first" not in output


def test_an_answer_key_of_the_first_release_has_skill_only_with_its_runs(published, tmp_path, verb):
    key, answers = copies(published, tmp_path, 2)
    data = json.loads(key.read_text())
    for answer in data["answers"].values():
        del answer["revealable"]
    key.write_text(json.dumps(data))
    (answers / "0.json").write_text(json.dumps(published.theta))
    assert refscene.score(key, answers).skill.mean == 0
    shutil.rmtree(tmp_path / "run")
    assert refscene.score(key, answers).skill is None and "needs its runs" in verb("score", key, answers)[1]


def test_calibration_by_hand(question):
    key = "object_1.restitution"
    record = question.record.model_copy(update={"theta": {key: 0.4}, "priors": {key: Prior.uniform(0, 1)}})
    one = replace(question, record=record, revealable=[key])
    answers = [
        Submission({key: 0.45}, {key: (0.3, 0.6)}),
        Submission({key: 0.6}, {key: (0.5, 0.8)}),
        Submission({key: 1}),
    ]
    found = Marks([one], [(0, answer) for answer in answers]).calibration
    assert (found.given, found.coverage.mean, found.below) == (pytest.approx(2 / 3), 0.5, (0.5, 1, 1))
    assert (found.width.mean, found.interval_score.mean) == pytest.approx((0.3 / 0.9, (0.3 + 20 * 0.1 / 2) / 0.9))


def scenes(question, truths):
    records = (
        question.record.model_copy(update={"scene_id": str(n), "theta": dict(zip(DYNAMICS, row, strict=True))})
        for n, row in enumerate(truths.tolist())
    )
    return [replace(question, record=record) for record in records]


def simulated(question, random, count, *agents):
    """Marks of agents whose errors have a part that is the scene's, a part that is the repeat's, and some silence."""
    priors = [question.record.priors[key] for key in DYNAMICS]
    truths = random.uniform([p.low for p in priors], [p.high for p in priors], (count, 3))
    questions = scenes(question, truths)
    for bias, noise, silence in agents:
        values = truths[:, None] * np.exp(
            random.normal(0, bias, (count, 1, 3)) + random.normal(0, noise, (count, 3, 3))
        )
        speaks = random.random((count, 3)) > silence
        yield Marks(
            questions,
            [
                (n, Submission(dict(zip(DYNAMICS, values[n, r].tolist(), strict=True)) if speaks[n, r] else {}))
                for n in range(count)
                for r in range(3)
            ],
        )


@pytest.mark.ci
def test_with_30_scenes_and_3_repeats_the_intervals_cover_93_to_97_percent(question):
    random, agents = np.random.default_rng(0), [(0.3, 0.1, 0), (0.05, 0.05, 0.05), (2, 1, 0.3)]
    truths = [marks.skill.mean for marks in simulated(question, random, 20_000, *agents)]
    truths.append(truths[0] - truths[1])
    held = []
    for _ in range(1000):
        marks = list(simulated(question, random, 30, *agents))
        means = [*(each.skill for each in marks), skill_difference(marks[0].skills, marks[1].skills).difference]
        held.append([mean.low <= truth <= mean.high for mean, truth in zip(means, truths, strict=True)])
    assert all(0.93 <= coverage <= 0.97 for coverage in np.mean(held, axis=0)), np.mean(held, axis=0)


def test_repeats_of_one_answer_do_not_narrow_an_interval(question):
    questions = scenes(question, np.random.default_rng(0).uniform(0.5, 1, (5, 3)))
    once = [(n, Submission(dict.fromkeys(DYNAMICS, 0.7))) for n in range(5)]
    assert dict(Marks(questions, once * 9).skill) == pytest.approx(dict(Marks(questions, once).skill))


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=30))
def test_an_interval_stays_within_its_range(values):
    for found, most in ((bounded_mean(values, -1, 1), 1), (bounded_mean(values, -1), math.inf)):
        assert -1 <= found.low <= found.mean <= found.high <= most


def test_the_sentence_names_who_is_ahead_or_says_that_the_data_cannot_tell():
    def sentence(*gaps):
        first, second = ({str(n): {"k": side * gap} for n, gap in enumerate(gaps)} for side in (1, 0))
        return verdict("a", "b", skill_difference(first, second))

    assert sentence(0.2, 0.3, 0.4) == "a is ahead of b by 0.30 in skill (95% interval 0.05 to 0.55, 3 scenes)."
    assert sentence(-0.2, -0.3, -0.4).startswith("b is ahead of a by 0.30")
    assert all("cannot tell" in sentence(*gaps) for gaps in ((0.5, -0.1, 0.2), (0, 0), (0.9,)))
