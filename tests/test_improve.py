"""`experiment=improve` and `refscene pair`, from the command line."""

import json
import os
import signal
import subprocess

import pytest
from helpers import BENCHMARK, cli, command, eventually
from servers import call

import refscene
from refscene.agent import load_harness
from refscene.improve import Lineage, run_experiment
from refscene.improve.compared_episodes import side_of_sweep
from refscene.improve.experiment import experiment_folder
from refscene.storage.hashing import changed_files

SMALL = (
    "experiment=improve",
    "improve.tasks=[instructed_pick]",
    "improve.layouts={development:1,selection:1,test:1}",
    "family.cubes.mass=[0.4,0.5]",
    "cluster.workers=1",
)


@pytest.mark.slow
def test_it_selects_a_child_and_decides_the_same_after_a_kill(tmp_path, new_root, page):
    """The baseline has as many candidates as the space has values, so its luck decides only their order."""
    space = ",".join(
        f"{name}:null"
        for name in ("query_budget", "history_shown", "release_m", "finger_margin_m", "approach_m", "speed_m_s")
    )
    line = (
        *SMALL,
        "improve.generations=1",
        "improve.candidates=2",
        f"improve.space={{{space},squeeze_m:[0.0005,0.008]}}",
    )
    process = subprocess.Popen(command(*line), cwd=tmp_path, start_new_session=True)
    first = eventually(lambda: list(tmp_path.glob("outputs/experiments/*/results/selection/*.json")), 200)[0]
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    folder, before = (
        first.parents[2],
        {path: path.stat().st_mtime_ns for path in tmp_path.glob("outputs/episodes/*/episode_*.json")},
    )
    assert not (folder / "frozen.json").exists() and not (folder / "results/test").exists()
    done = cli(*line, cwd=tmp_path)
    assert done.returncode == 0 and "weakened on purpose" in done.stdout, done.stderr
    lineage = Lineage.read(folder / "lineage.json")
    (ruled,), (baseline,) = (own.generations for own in lineage.lines.values())
    assert str(ruled.candidates[0].change) == "squeeze_m=0.008" and ruled.chosen == ruled.candidates[0].harness
    assert ruled.candidates[0].change.evidence[0] in (folder / ruled.review / "review.json").read_text()
    rejected = {str(candidate.change): bool(candidate.objection) for candidate in baseline.candidates}
    assert rejected == {"squeeze_m=0.0005": True, "squeeze_m=0.008": False} and baseline.chosen == ruled.chosen
    assert [own.successes for own in lineage.test.values()] == [0, 1, 1]
    assert load_harness(folder / "selected.json").sha256 == ruled.chosen and not changed_files(folder, lineage.files)
    results = list(tmp_path.glob("outputs/episodes/*/episode_*.json"))
    assert len(results) == 6 and all(path.stat().st_mtime_ns == then for path, then in before.items()), (
        "none was played twice"
    )
    assert cli(*line, cwd=tmp_path).returncode == 0 and Lineage.read(folder / "lineage.json") == lineage
    page.goto((folder / "report.html").as_uri())
    assert "Selected." in page.inner_text("body")
    assert all((folder / link.get_attribute("href")).exists() for link in page.locator("a").all())


@pytest.mark.slow
def test_a_model_sees_development_alone_and_a_failed_one_stops_the_experiment(root, endpoint):
    model = (
        f"+improve.model={{address:'{endpoint.address}',model:m,retries:0}}",
        "improve.proposer=model",
        "improve.baseline=false",
    )
    one = (
        "improve.generations=1",
        "improve.candidates=1",
        "harness.query_budget=1",
        f"{BENCHMARK}.timeout_per_episode=4.0",
    )
    config, plan = refscene.load_experiment(*SMALL, *model, *one, f"output_root='{root}'")
    endpoint.replies = [{"status": 500}, call("propose", name="squeeze_m", value=0.008, why="It slips.")]
    with pytest.raises(refscene.RefsceneError, match="answered 500"):
        run_experiment(config, plan)
    lineage = run_experiment(config, plan)
    assert lineage.lines["model"].final != lineage.parent and run_experiment(config, plan) == lineage
    assert len(endpoint.requests) == 2 and len(endpoint.images(1)) == 18
    (briefing,) = (json.loads(line) for line in endpoint.texts(1).splitlines() if line.startswith("{"))
    assert [own["split"] for own in briefing["summaries"]] == ["development"]


@pytest.mark.ci
def test_a_longer_timeout_keeps_the_experiment_and_its_sweeps(endpoint):
    short, long = (refscene.load_experiment(*SMALL, *endpoint.overrides, f"planner.timeout_s={s}") for s in (5.0, 50.0))
    assert (
        experiment_folder(*short) == experiment_folder(*long) and short[0].extension.sha256 == long[0].extension.sha256
    )
    assert experiment_folder(*short) != experiment_folder(
        *refscene.load_experiment(*SMALL, *endpoint.overrides, "planner.model=n")
    )


@pytest.mark.slow
def test_a_lost_episode_stops_it_before_any_decision(root, endpoint):
    endpoint.replies = [{"status": 400}]
    config, plan = refscene.load_experiment(*SMALL, *endpoint.overrides, f"output_root='{root}'")
    with pytest.raises(refscene.EpisodeError, match="voids its comparisons"):
        run_experiment(config, plan)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-m"], "Leave out -m"),
        (["+improve.space.force=[1]"], "no parameter 'force'"),
        (["improve.proposer=model"], "goes with"),
        (["improve.space.query_budget=[2.5]"], "whole number"),
        (["improve.skills=[fly]"], "no skill 'fly'"),
    ],
)
def test_a_plan_that_cannot_work_is_refused_at_once(verb, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    status, output = verb(*arguments, *SMALL)
    assert status == 1 and words in output and not (tmp_path / "outputs").exists()


@pytest.mark.slow
def test_pair_reads_takes_and_sweeps(two_arms, verb, tmp_path):
    configs = [two_arms("instructed_pick", f"harness.query_budget={count}") for count in (0, 1)]
    sweep = refscene.run_sweep(configs, ["blind", "looking"])
    status, output = verb("pair", sweep.folder, "--to", tmp_path / "pair.json")
    assert status == 0 and "A  blind" in output and "0, 0, 1, 0" in output
    assert json.loads((tmp_path / "pair.json").read_text())["total"]["usage"]["queries"] == [0, 1]
    longer = refscene.run_episodes(two_arms("instructed_pick", f"{BENCHMARK}.timeout_per_episode=99.0"))
    status, output = verb("pair", sweep.episodes(0).folder, longer.folder)
    assert status == 1 and "different conditions: benchmark.timeout_per_episode" in output
    (sweep.episodes(1).folder / "episode_000000.json").unlink()
    assert "B has no result for episode 0" in verb("pair", sweep.folder)[1]


@pytest.mark.slow
def test_a_candidate_whose_physics_diverged_is_passed_over(root, monkeypatch):
    def diverging(name, sweep):
        side = side_of_sweep(name, sweep)
        if name != parent:
            (unit,) = side.units
            result = unit.result.model_copy(update={"end_reason": "diverged", "success": False})
            return side.model_copy(update={"units": [unit.model_copy(update={"result": result})]})
        return side

    one = (
        "improve.generations=1",
        "improve.candidates=1",
        "improve.proposer=random",
        f"{BENCHMARK}.timeout_per_episode=0.4",
    )
    config, plan = refscene.load_experiment(*SMALL, *one, f"output_root='{root}'")
    parent = config.extension.leader.policy.harness.sha256[:12]
    monkeypatch.setattr("refscene.improve.bench.side_of_sweep", diverging)
    lineage = run_experiment(config, plan)
    ((candidate,),) = (own.candidates for own in lineage.lines["random"].generations)
    assert "void" in candidate.objection and "diverged" in candidate.comparison.void[0]
    assert lineage.lines["random"].final == lineage.parent
