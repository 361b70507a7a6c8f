"""Answers as models write them: what is read from a reply, and what is never guessed."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from refscene.errors import InputError
from refscene.scoring.replies import read_reply
from refscene.scoring.units import read_value

MASS, DAMPING, BOUNCE = KEYS = ("drawer.mass", "slide.joint_damping", "cube.restitution")
ESTIMATES = st.dictionaries(st.sampled_from(KEYS), st.floats(1e-9, 1), min_size=1)
PROSE = st.text("abc {}[]\"'`:,.\n#/*\\θ1", max_size=30).filter(lambda text: '"' not in text or ":" not in text)
FORMS = [
    lambda theta: json.dumps({"theta": theta}),
    lambda theta: json.dumps(theta, indent=2),
    lambda theta: json.dumps({"reasoning": 'It is {"drawer.mass": 9}, or "heavy"}', "answer": {"theta": theta}}),
    lambda theta: json.dumps({"theta": theta, "notes": {"standard_errors": dict.fromkeys(theta, 0.5)}}),
    lambda theta: json.dumps({"estimates": theta, "confidence": dict.fromkeys(theta, 0.9)}),
    lambda theta: json.dumps({key.upper(): {"value": value, "meaning": "x"} for key, value in theta.items()}),
    lambda theta: json.dumps({key.split(".")[0]: {key.split(".")[1]: str(value)} for key, value in theta.items()}),
    lambda theta: json.dumps({"result": {"theta": [{"name": key, "value": value} for key, value in theta.items()]}}),
    lambda theta: repr({"theta": theta, "notes": None}),
    lambda theta: "{ // mine\n" + "".join(f'  "{k}": {v}, // it\'s {{close\n' for k, v in theta.items()) + "/* } */}",
    lambda theta: "{theta: {" + "".join(f"{key}: {value},  # a guess\n" for key, value in theta.items()) + "},}",
]
WRAPPERS = [
    "{}",
    "```json\n{}\n```",
    "```\r\n{}\r\n```\r\n",
    "[{}]",
    "<answer>{}</answer>",
    '<think>Say {{"theta": {{"drawer.mass": 77}}}}? No {{.</think>{}',
    'The form is {{"theta": {{"drawer.mass": NUMBER}}}}, with \\frac{{a}}{{b}}:\n{}',
    '{}\nThe units are {{"drawer.mass": "kg"}}. Sorry that I cannot be sure.',
]


@settings(max_examples=300)
@given(ESTIMATES, st.sampled_from(FORMS), st.sampled_from(WRAPPERS), PROSE, PROSE)
def test_wrapping_an_answer_never_changes_it(theta, form, wrapper, before, after):
    for text in (reply := f"{before}\n{wrapper.format(form(theta))}\n{after}", json.dumps({"result": reply})):
        found = read_reply(text, KEYS)
        assert (found.outcome, found.estimate) == ("answered", theta)


@given(ESTIMATES, st.sampled_from(FORMS), st.data())
def test_a_reply_that_is_cut_anywhere_gives_its_whole_answer_or_none(theta, form, data):
    text = "Here:\n" + form(theta)
    found = read_reply(text[: data.draw(st.integers(0, len(text) - 1))], KEYS, cut_off=True)
    assert (found.outcome, found.estimate) in (("cut_off", {}), ("answered", theta))


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        *((MASS, text, 0.97) for text in ("970 g", "970g", "0.97 Kg", "~0.97 kg", "9.7e2 grams", "970 (g)", ".97")),
        (MASS, "2 lb", 0.90718474),
        *(
            (DAMPING, f"4 {unit}", 4)
            for unit in ("N s/m", "N·s/m", "Ns/m", "N*s/m", "kg/s", "N-s/m", "N/(m/s)", "N s m^-1", "Nms/rad")
        ),
        (DAMPING, "4 N s/cm", 400),
        (DAMPING, "1 N m s/deg", 57.2957795130823),
        (BOUNCE, "35%", 0.35),
        (BOUNCE, "0.35 (dimensionless)", 0.35),
    ],
)
def test_a_value_with_a_unit_is_converted_whether_or_not_it_is_quoted(key, text, value):
    for written in (text, json.dumps(text)):
        assert read_reply(f'{{"{key}": {written}}}', KEYS).estimate == {key: pytest.approx(value, rel=1e-14)}


@pytest.mark.parametrize(
    "text",
    [
        "1,250",
        "1 250",
        "1/2",
        "0.5*2",
        "1 (about: wood)",
        "2 x 10^-3",
        "0.2-0.4",
        "−3",
        "0",
        "2 N",
        "2 kg or so",
        "1 kg**9**9**9",
        "NaN",
        "true",
        "[1]",
    ],
)
def test_a_bad_value_is_never_guessed_and_costs_no_other(text):
    found = read_reply(f'{{"{MASS}": {text}, "{DAMPING}": 4, "colour": "red"}}', KEYS)
    assert found.estimate == {DAMPING: 4}
    assert found.notes[0].startswith(MASS) and "'colour'" in found.notes[1]


@given(st.sampled_from(KEYS), st.text("019.e-+ kgNsm/*^()%°·²", max_size=12))
@settings(max_examples=300)
def test_any_value_is_a_positive_number_or_a_clear_error(key, text):
    try:
        assert (read_value(key, "1" + text) or 0) >= 0
    except InputError as error:
        assert key in str(error)


@pytest.mark.parametrize(
    "answer",
    [
        {"theta": {MASS: 2}, "intervals": {MASS: [1, 3]}},
        {"theta": {MASS: {"value": 2000, "low": 1000, "high": 3000, "unit": "g"}}},
        {MASS: {"estimate": 2, "interval": ["1 kg", "3000 g"]}},
        {"theta": {"drawer": {"mass": 2}}, "intervals": {"drawer": {"mass": {"lower": 1, "upper": 3}}}},
        {"theta": {MASS: "2000 g"}, "intervals": {"theta": {MASS: [1000, 3000]}}},
        [{"parameter": MASS, "value": 2, "low": 1, "high": 3}],
        {MASS: 2, f"{MASS}_low": 1, f"{MASS}.high": 3},
    ],
)
def test_an_interval_is_read_in_each_usual_form(answer):
    found = read_reply(json.dumps(answer), KEYS)
    assert (found.estimate, found.intervals, found.notes) == ({MASS: 2}, {MASS: (1, 3)}, [])


@pytest.mark.parametrize("interval", [[3, 1], [0, 3], [1], "wide", [1, None]])
def test_a_bad_interval_costs_only_itself(interval):
    found = read_reply(json.dumps({"theta": {MASS: 2}, "intervals": {MASS: interval}}), KEYS)
    assert (found.estimate, found.intervals) == ({MASS: 2}, {}) and "interval" in found.notes[0]


def test_of_two_answers_the_last_counts_and_is_noted():
    found = read_reply(f'First {{"{MASS}": 1, "{BOUNCE}": 0.1}}. No, rather {{"{MASS}": 2}}', KEYS)
    assert found.estimate == {MASS: 2} and "The last counts" in found.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        f"- **{MASS}**: 970 g (wood)\n- `{DAMPING}` = 4 N s/m.",
        f"| key | value |\n|---|---|\n| {MASS} | 0.97 |\n| {DAMPING} | 4 |",
        f"{MASS}: **970** g [900, 999]\n{DAMPING}: $4$ N*s/m\nIntervals:\n{MASS}: 0.8, 1.6\n{DAMPING}: 3 to 5",
        f"| {MASS}          | 970 | g |\n| {DAMPING} | 4 | N s/m |",
        f'{{"bodies": ["drawer"]}}\n{MASS}: 970 (g)\n{DAMPING}: 4',
        rf'\boxed{{\{{"theta": \{{"{MASS}": 0.97, "slide.joint\_damping": 4\}}\}}}}',
        f"{{“{MASS}”: 0.97, “{DAMPING}”: 4}}<think>Good.</think>",
        f'[{{"{MASS}": 0.97}}, {{"{DAMPING}": 4}}] (I kept the {{"theta": ... form.)',
        f"```yaml\n{yaml.safe_dump({'theta': {MASS: 0.97, DAMPING: 4}})}```",
    ],
)
def test_values_that_are_listed_or_typeset_are_read(text):
    assert read_reply(text, KEYS).estimate == {MASS: 0.97, DAMPING: 4}


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("I cannot determine these.", "refused"),
        (json.dumps({"theta": dict.fromkeys(KEYS)}), "refused"),
        ("The drawer looks heavy.", "unreadable"),
        ("", "unreadable"),
        (f'So: {{"confidence": {{\n"{MASS}": 0.9\n}}}}', "unreadable"),
        (f"| {MASS} | 0.8 | 1.2 | 1.6 |", "unreadable"),
        (f"{MASS}: 700 (kg/m^3) * 0.04^3 = 0.045 kg", "unreadable"),
        (f'Sure.\n<think>{{"{MASS}": 1}} hmm', "cut_off"),
        (f'{{"theta": {{"{MASS}": 1 "{BOUNCE}": 1}}, "notes": {{"{MASS}": 0.01}}}}', "unreadable"),
        (f'{{"theta": {{"{MASS}": 0.1', "cut_off"),
        (f'{{"{MASS}": 1}} or rather {{"{MASS}": 2', "cut_off"),
        (f'<think>Perhaps {{"{MASS}": 1}}, but', "cut_off"),
        ('{"drawer.mass": ' * 50_000, "unreadable"),
        ('{"drawer.mass": 1,}' * 40_000, "unreadable"),
        ("{/*" * 300_000, "unreadable"),
    ],
    ids=lambda value: value[:30],
)
def test_a_reply_with_no_answer_has_the_outcome_that_says_why(text, outcome):
    found = read_reply(text, KEYS)
    assert (found.outcome, found.estimate) == (outcome, {})


def test_a_rebuilt_scene_is_found_in_a_reply():
    found = read_reply('Here:\n```json\n{"bodies": [{"name": "a", "mass": 1.5,},], // done\n}\n```', KEYS)
    assert json.loads(found.scene) == {"bodies": [{"name": "a", "mass": 1.5}]}


def test_a_draft_is_never_scored_without_a_word():
    draft = f'{{"{MASS}": 9}}'
    assert read_reply(f"{draft} But that is too heavy, so", KEYS, cut_off=True).outcome == "cut_off"
    assert read_reply(f"```\n{draft}\n```", KEYS, cut_off=True).estimate == {MASS: 9}
    for later in (f'{{"{MASS}": 1 "{BOUNCE}": 1}}', f"- {MASS}: 1.2 kg"):
        assert "looks like another" in read_reply(f"{draft} Final:\n{later}", KEYS).notes[0]


def test_intervals_that_stand_apart_belong_to_the_answer_before_them():
    theta, intervals = f'{{"theta": {{"{MASS}": 2}}', f'"intervals": {{"{MASS}": [1, 3]}}'
    for text in (f"{theta}}}\nand\n{{{intervals}}}", f"{theta}}}, {intervals}}}", f"{theta}, {intervals}"):
        found = read_reply(text, KEYS)
        assert (found.estimate, found.intervals, found.notes) == ({MASS: 2}, {MASS: (1, 3)}, [])
