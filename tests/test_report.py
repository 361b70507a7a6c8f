"""report.html, in a real browser."""

import re

import pytest
from helpers import QUICK, cli, copies

import refscene


def test_the_report_shows_views_theta_checks_and_plots(page, copied):
    page.goto((copied.folder / "report.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [712, 640, 712, 640]
    assert "2.1217" in page.get_by_role("row", name="drawer.mass").inner_text()
    assert "passed" in page.get_by_role("row", name="K14").inner_text()
    assert page.locator("svg polyline").count() == 4
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.slow
def test_a_users_text_stays_text(page, load, tmp_path):
    refscene.make_scene(load(*QUICK, "robot.description='an <b id=injected>arm</b>'"), tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#injected").count() == 0
    assert "<b id=injected>" in page.inner_text("body")


@pytest.mark.slow
def test_the_diff_page_has_the_views_side_by_side_wherever_it_is(page, load, published, tmp_path):
    other = refscene.make_scene(load(*QUICK, "experiment=dataset", "seed=9"))
    assert cli("diff", published.folder, other.folder, "--to", "diff.html", cwd=tmp_path).returncode == 1
    page.goto((tmp_path / "diff.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [712, 712, 640, 640, 712, 640]
    left, right = (page.locator("img").nth(index).bounding_box() for index in (0, 1))
    assert left["y"] == right["y"]


def test_a_sweeps_page_leads_to_its_runs(page, bench):
    bench.ask("gate-1")
    sweep = refscene.run_sweep([bench.config("seed=0", "batch=4")], overrides=["family=faulty", "batch=<b>4"])
    assert cli("report", sweep.folder, "--to", "a b#c", cwd=bench.folder).returncode == 0
    page.goto((bench.folder / "a b#c/report.html").as_uri())
    texts = ("3 of 4 runs passed", "gate: seed 1", "Time by stage", "Every run has family=faulty batch=<b>4")
    assert all(text in page.inner_text("body") for text in texts)
    assert "3/3" in page.get_by_role("row", name="F1 the block").inner_text()
    assert page.locator("rect.bar").count() == 20
    seeds, margins = (page.locator(f"#runs td:nth-child({column})") for column in (2, 5))
    assert seeds.all_inner_texts() == ["1", "0", "2", "3"]
    worst = min(float(text.rstrip("%")) for text in margins.all_inner_texts() if text)
    assert f"The worst margin of all is {worst}%" in page.inner_text("#worst")
    for order in ("0123", "3210"):
        page.get_by_role("button", name="seed").click()
        assert seeds.all_inner_texts() == list(order)
    page.locator("#runs a").nth(2).click()
    assert page.title() == "faulty, seed 1"
    page.go_back()
    page.locator("img").click()
    assert page.title() == "faulty, seed 0"


def test_a_diff_begins_with_the_run_that_failed_and_the_check_that_flipped(page, load, published, verb, tmp_path):
    with pytest.raises(refscene.GateError):
        refscene.make_scene(load(*QUICK, "validation.limits.K14.slip_m=1e-9"), tmp_path / "run")
    lines = verb("diff", published.folder, tmp_path / "run")[1].splitlines()
    assert lines[2].startswith("B failed in its validate stage")
    assert verb("diff", published.folder, tmp_path / "run", "--to", tmp_path / "x.HTM")[0] == 1
    page.goto((tmp_path / "x.HTM").as_uri())
    name, _, failed = page.locator("tbody tr").first.locator("td").all_inner_texts()
    assert re.fullmatch(r"K14 \(mujoco\) the .+", name) and re.search(
        r"slip_m is [\d.e-]+, and must be \D+1e-09", failed
    )


def test_the_page_of_scores_has_tables_and_plots_and_keeps_text_as_text(page, published, verb, tmp_path):
    key, answers = copies(published, tmp_path, 3)
    (answers / "0.json").write_text('{"theta": {"drawer.mass": 2}}')
    (answers / "1.json").write_text('{"theta": {"<b id=injected>": 2}}')
    assert verb("score", key, answers, "--html", tmp_path / "scores.html")[0] == 0
    page.goto((tmp_path / "scores.html").as_uri())
    assert "1/3" in page.get_by_role("row", name="drawer.mass log").inner_text()
    assert (page.locator("circle.estimate").count(), page.locator("circle.baseline").count()) == (1, 15)
    assert (page.locator("#injected").count(), "<b id=injected>" in page.inner_text("body")) == (0, True)
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
