"""Estimates of θ: how they are read, and what they score."""

import json
import math
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ENGINES, PROJECT, copies
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import refscene
from refscene.scoring.means import mean_of

CLEAN = {"drawer.mass": 1.25, "drawer_slide.joint_damping": 4.0, "handle.contact_friction": 0.001}
HEADER = "drawer.mass,drawer_slide.joint_damping,handle.contact_friction"


def scored(run, path, content, **options):
    data = json.dumps({"theta": content}) if isinstance(content, dict) else content
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    (scene,) = refscene.score(run.folder, path, **{"behaviour": False, **options}).scenes.values()
    return scene


def truth_of(run):
    return refscene.ReferenceStore(run.folder).references[0].theta


def test_each_parameter_has_its_error_and_the_priors_median_beside_it(tabletop, tmp_path):
    truth = truth_of(tabletop)
    estimate = {"object_1.mass": 2 * truth["object_1.mass"], "table.contact_friction": 0.9}
    theta = scored(tabletop, tmp_path / "e.json", estimate).theta
    assert theta["object_1.mass"].error == pytest.approx(math.log(2))
    assert theta["table.contact_friction"].error == pytest.approx(0.9 - truth["table.contact_friction"])
    assert (theta["drawer.mass"].estimate, theta["drawer.mass"].baseline) == (None, 0.8)
    assert theta["drawer.mass"].error == pytest.approx(abs(math.log(0.8 / truth["drawer.mass"])))
    told = refscene.load_observation(tabletop.folder, "text-none").manifest.objects["object_1"]
    density = {"wood": 650, "ABS plastic": 1050, "cardboard": 400, "aluminum": 2725, "foam": 75}[told["material"]]
    assert theta["object_1.mass"].baseline == pytest.approx(density * (told["edge_cm"] / 100) ** 3, rel=1e-5)


def test_what_was_disclosed_is_not_scored(tabletop, tmp_path):
    told = refscene.load_observation(tabletop.folder, "text-partial")
    wrong = truth_of(tabletop) | dict.fromkeys(told.disclosed, 0.999)
    scene = scored(tabletop, tmp_path / "e.json", wrong, condition="text-partial", behaviour=True)
    assert scene.theta.keys() == told.withheld.keys()
    assert scene.behaviour.error == 0
    with pytest.raises(refscene.AnswerError, match="discloses all"):
        scored(tabletop, tmp_path / "e.json", wrong, condition="text-all")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("e.json", ("\ufeff" + json.dumps({"theta": CLEAN, "notes": "é"}, indent=1).replace("\n", "\r\n"))),
        ("e.JSON", json.dumps({"theta": CLEAN | {"drawer.contact_friction": None}}).encode("utf-16")),
        (
            "e.yaml",
            "theta:\r\n  drawer.mass: 1.25\r\n  drawer_slide: {joint_damping: 04}\r\n  handle.contact_friction: 1e-3",
        ),
        ("e.csv", f"\ufeff{HEADER}\r\n1.25,4,1.00E-03\r\n,,\r\n"),
        ("e.csv", f"sep=;\nMy estimates;;\n\n{HEADER.replace(',', ';')};notes\n1,25;4;0,001;é, ok\n".encode("cp1252")),
        ("e.csv", f'{HEADER.upper().replace(",", ", ")},\n"1,25", 4, "0,001",\n'),
        ("e.json", json.dumps(CLEAN)),
        ("e.csv", f"```csv\n{HEADER}\n1.25,4,0.001\n```"),
        ("e.jsonl", f"```\n{json.dumps(CLEAN)}\n```"),
        ("e.csv", f"{HEADER},notes\n1.25,4,0.001"),
        ("e.txt", f"Here it is:\r\n```json\r\n{json.dumps({'reasoning': 'é', **CLEAN})}\r\n```".encode("utf-16")),
        ("e.txt", "".join(f"{key}: {value}\n" for key, value in CLEAN.items())),
        ("e.jsonl", "\ufeff" + json.dumps({"reply": f"```{json.dumps(CLEAN)}```"}) + "\r\n\r\n"),
        ("e.csv", f"{HEADER.replace('mass', 'mass (g)')}\n1250,4 N s/m,0.1%"),
        ("e.txt", f"{HEADER}\r\n1.25,4,0.001\r\n".replace(",", "\t").encode("utf-16")),
    ],
)
def test_an_estimate_reads_the_same_however_it_was_saved(published, tmp_path, name, content):
    assert scored(published, tmp_path / name, content) == scored(published, tmp_path / "clean.json", CLEAN)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("e.json", {"drawer.mas": 1}, "no parameter 'drawer.mas'. Did you mean 'drawer.mass'"),
        ("e.json", '{"theta": {"drawer.mass": 1, "drawer.mass": 2}}', "'drawer.mass' is given 2 times"),
        ("e.yaml", "theta:\n  drawer.mass: 1\n  drawer.mass: 2", "'drawer.mass' is given 2 times"),
        ("e.yaml", "theta:\n  drawer.mass: 1\n  drawer: {mass: 2}", "'drawer.mass' is given 2 times"),
        ("e.json", {"drawer.mass": math.nan}, "drawer.mass is nan. Give a finite number"),
        ("e.yaml", "theta: {drawer.mass: .nan}", "Give a finite number"),
        ("e.json", '{"theta": {"drawer.mass": 1e999}}', "Give a finite number"),
        ("e.json", {"drawer.mass": True}, "Give a finite number"),
        ("e.json", {"drawer.mass": "2 N"}, "Give it in kg"),
        ("e.json", {"drawer.mass": -1}, "drawer.mass is -1. It must be above zero"),
        ("e.json", {"handle.contact_friction": -1}, "must not be negative"),
        ("e.json", '{"notes": 1}', "must have the form"),
        ("e.json", '{"theta": {"drawer.mass": 1.2', "cut off"),
        ("e.jsonl", '{"id": "abc", "theta": {}}', "line 1: 'abc' is the id of none"),
        ("e.json", "[" * 100_000, "not valid JSON"),
        ("e.json", " " * (17 << 20), "larger than 16 MB"),
        ("e.yaml", "theta: {drawer.mass: !!python/object/apply:os.getpid []}", "Give a finite number"),
        ("e.xlsx", "PK", "ends in .json"),
        ("e.csv", "drawer.mass,drawer.mass\n1,2", "given 2 times"),
        ("e.csv", "drawer.mass\n1\n2", "line 3: .* has a row already"),
        ("e.csv", "id,drawer.mass\nabc,1", "line 2: 'abc' is the id of none"),
        ("e.csv", 'drawer.mass\n"1,250"', "decimals or thousands"),
        ("e.csv", 'drawer.mass,notes\n"1,250",heavy; wood', "decimals or thousands"),
        ("e.csv", f"{HEADER}\n1,25,4,0.5", "line 2: it has 4 cells"),
        ("e.csv", "drawer.mass\n#N/A", "line 2: drawer.mass is '#N/A'"),
        ("e.csv", "", "no header"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_estimate_gets_a_clear_error(published, tmp_path, name, content, expected):
    with pytest.raises(refscene.AnswerError, match=f"{name}: .*{expected}"):
        scored(published, tmp_path / name, content)


def test_a_bad_cell_or_line_costs_only_itself_and_is_noted(published, tmp_path, verb):
    key, _ = copies(published, tmp_path, 4)
    (path := tmp_path / "all.csv").write_text(
        f"id,{HEADER},drawer.mass.low,drawer.mass.high,colour\n"
        '0,#N/A,4,0.5,,,red\n1,"1,250",4,0.5,,,\n2,2,4,0.5,1,3,\n3,1,25,4,0.5,,,,x\nmean,1,1,1,,,'
    )
    scores = refscene.score(key, path)
    assert [sum(each.estimate is not None for each in s.theta.values()) for s in scores.scenes.values()] == [2, 2, 3, 0]
    assert scores.scenes["2"].theta["drawer.mass"].interval == (1, 3) and scores.calibration.coverage.mean == 1
    output = verb("score", key, path)[1]
    assert all(words in output for words in ("#N/A", "'colour'", "thousands", "line 5: it has 9", "line 6: 'mean'"))
    lines = [json.dumps({"id": 0, "theta": CLEAN}), '{"id": 1, "the', json.dumps({"id": "2", "reply": "I refuse."})]
    (path := tmp_path / "all.jsonl").write_text("\n".join(lines))
    scores = refscene.score(key, path)
    assert [scene.outcome for scene in scores.scenes.values()] == ["answered", None, "refused", None]
    assert scores.strays == ["line 2: it has no id"]


@given(st.lists(st.floats(0, 10), min_size=2, max_size=40).filter(lambda values: np.std(values) > 1e-6))
def test_an_interval_is_students(values):
    found = mean_of(values)
    assert (found.low, found.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()), abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
def test_the_truth_scores_zero_and_errors_grow_with_the_perturbation(tabletop, tmp_path, engine):
    key, answers = copies(tabletop, tmp_path, 5)
    for id, factor in enumerate((1, 1.02, 1.1, 1.25, 1.4)):
        theta = {name: value * factor for name, value in truth_of(tabletop).items()}
        (answers / f"{id}.json").write_text(json.dumps({"theta": theta}))
    scenes = refscene.score(key, answers, behaviour=True, engine=engine, workers=1).scenes.values()
    rows = np.array([[s.behaviour.error, *(score.error for score in s.theta.values())] for s in scenes])
    assert not rows[0].any()
    assert (np.diff(rows, axis=0) > 0).all()
    shown = refscene.load_observation(tabletop.folder, "two_views-none-probes").evidence.sheet.experiments
    assert not shown.keys() & next(iter(scenes)).behaviour.probes.keys()


def test_an_absurd_estimate_has_the_worst_behaviour(published, tmp_path):
    scene = scored(published, tmp_path / "e.json", {"drawer.mass": 1e300}, behaviour=True)
    assert (scene.status, scene.behaviour.error) == ("invalid", 1)


def test_simulation_refuses_a_changed_key_or_run(published, tmp_path):
    key, answers = copies(published, tmp_path, 2)
    (answers / "0.json").write_text(json.dumps({"theta": CLEAN}))
    key.write_text(key.read_text().replace("2.1217", "1.25"))
    with pytest.raises(refscene.RunError, match="answer key was changed"):
        refscene.score(key, answers, behaviour=True)
    shutil.rmtree(tmp_path / "run")
    with pytest.raises(refscene.RunError, match="is gone"):
        refscene.score(key, answers, behaviour=True)
    key.write_text(key.read_text().replace('"error.mass": "log"', '"error.mass": "absolute"'))
    with pytest.raises(refscene.ProtocolError):
        refscene.score(key, answers)


@pytest.fixture
def exported(bench):
    store = refscene.ReferenceStore(*(refscene.make_scene(bench.config().with_seed(n)).folder for n in range(6)))
    done = refscene.export(store, "text-none", bench.folder / "export")
    answers = json.loads(done.answer_key.read_text())["answers"]
    return done, {id: answer["record"]["theta"]["block.mass"] for id, answer in answers.items()}


@pytest.mark.slow
def test_a_set_counts_what_is_missing_and_pairs_two_agents(exported, tmp_path):
    (done, masses), folder = exported, tmp_path / "answers"
    folder.mkdir()
    for id in done.ids[:4]:
        (folder / f"{id}.json").write_text(json.dumps({"theta": {"block.mass": masses[id] * math.e}}))
    (folder / f"{done.ids[4]}.json").write_text('{"theta": {"block.mass": -1}}')
    (folder / "typo.json").write_text("{}")
    first = refscene.score(done.folder, folder)
    assert (first.counts, first.strays) == ({"scored": 4, "invalid": 1, "missing": 1}, ["typo.json"])
    line, fallback = first.summary["block.mass"], [abs(math.log(1.5 / masses[id])) for id in done.ids[4:]]
    assert (line.answered, line.answered_error.mean) == (4, pytest.approx(1))
    assert line.error.mean == pytest.approx((4 + sum(fallback)) / 6)

    (tmp_path / "all.csv").write_text("id,block.mass\n" + "".join(f"{id},{m}\n" for id, m in reversed(masses.items())))
    pair = refscene.compare_scores(first, refscene.score(done.answer_key, tmp_path / "all.csv")).measures["block.mass"]
    assert (pair.first_better, pair.second_better, pair.second.mean) == (0, 6, 0)
    assert pair.difference.high == pytest.approx(stats.ttest_1samp([1] * 4 + fallback, 0).confidence_interval().high)
    assert refscene.Scores.model_validate_json(first.model_dump_json()) == first


@pytest.mark.slow
def test_answers_to_another_export_or_by_a_link_are_refused(exported, tmp_path):
    (done, _), folder = exported, tmp_path / "answers"
    folder.mkdir()
    (folder / "other.json").write_text('{"theta": {"block.mass": 1}}')
    with pytest.raises(refscene.AnswerError, match="for another export"):
        refscene.score(done.folder, folder)
    with pytest.raises(refscene.AnswerError, match="one file cannot answer for 6 scenes"):
        refscene.score(done.folder, folder / "other.json")
    (folder / f"{done.ids[0]}.json").symlink_to((folder / "other.json").rename(tmp_path / "outside.json"))
    assert "is a link" in refscene.score(done.folder, folder).scenes[done.ids[0]].message


def test_conditions_are_compared_on_what_both_withhold(tabletop, verb, tmp_path):
    (path := tmp_path / "e.json").write_text(json.dumps({"theta": dict.fromkeys(truth_of(tabletop), 0.5)}))
    arguments = ("score", tabletop.folder, path, "--against", path, "--against-condition", "text-partial")
    measures = json.loads(verb(*arguments, "--no-behaviour", "--json")[1])["measures"]
    withheld = refscene.load_observation(tabletop.folder, "text-partial").withheld
    assert measures.keys() == {"theta_log", "theta_absolute", *withheld}
    assert {pair["difference"]["mean"] for pair in measures.values()} == {0}


@pytest.mark.slow
def test_the_page_from_export_to_a_results_table_works(published, tabletop, verb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for run in (published, tabletop):
        shutil.copytree(run.folder, tmp_path / "held_out" / run.record.family, copy_function=shutil.copyfile)
    refscene.freeze(refscene.ReferenceStore("held_out"), "test", development=True)
    page = (PROJECT / "docs/guides/scoring.md").read_text()
    for line in re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1].splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "python":
            subprocess.run([sys.executable, PROJECT / words[0], *words[1:]], check=True)
        else:
            status, output = verb(*words)
            assert status == 0, output
    assert re.search(r"drawer\.mass +log +2 .* 0:2", output)
    assert "<svg" in (tmp_path / "scores.html").read_text()
