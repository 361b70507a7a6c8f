"""Sweeps on this machine, with real processes that fail, crash and are killed."""

import csv
import dataclasses
import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import PROJECT, QUICK, cli, eventually

import refscene
from refscene.storage.hashing import hash_tree
from refscene.sweeps.worker import make_runs

ZONES = ("hidden", "bundle", "observation")


@pytest.mark.slow
def test_one_seeds_failure_stops_no_other_and_a_rerun_does_only_what_is_missing(bench):
    bench.ask("gate-2", "abort-3", "raise-5")
    status, output = bench.run("-m", "seed=range(0,8,4)", "batch=4", "cluster.workers=1")
    assert status == 1
    assert "8 scenes, 8 to make, needing about" in output
    for line in (
        "5 of 8 runs passed",
        "gate: seed 2",
        "unlucky",
        "unfinished, crashed: seed 3",
        "SIGABRT",
        "error: seed 5",
    ):
        assert line in output
    assert "Traceback" not in output
    assert len(set(bench.begun().values())) == 2  # one process before the crash, and one after
    recorded = json.loads((bench.sweep.folder / "sweep.json").read_text())["runs"]
    assert [run["outcome"]["cause"] for run in recorded] == [
        None,
        None,
        "gate",
        "unfinished",
        None,
        "error",
        None,
        None,
    ]

    bench.ask("gate-2")
    shutil.rmtree(bench.sweep.runs[7].folder / "bundle")
    status, output = bench.run("-m", "seed=range(0,8,4)", "batch=4", "cluster.workers=1")
    assert status == 1
    assert all(line in output for line in ("3 to make", "7 of 8 runs passed", "gate: seed 2"))
    assert sorted(bench.begun()) == [3, 5]
    assert cli("verify", bench.sweep.folder, cwd=bench.folder).returncode == 0


@pytest.mark.slow
def test_a_sweeps_files_are_a_serial_runs(bench, tmp_path):
    sweep = refscene.run_sweep([bench.config("seed=4", "batch=3")])
    assert [outcome.status for outcome in sweep.outcomes] == ["passed"] * 3
    for seed, run in enumerate(sweep.runs, start=4):
        alone = refscene.make_scene(bench.config(f"seed={seed}", f"output_root='{tmp_path / 'serial'}'"))
        assert (run.folder.name, hash_tree(run.folder, ZONES)) == (alone.folder.name, hash_tree(alone.folder, ZONES))


@pytest.mark.slow
def test_any_key_can_be_swept_and_may_follow_the_seed(bench):
    status, output = bench.run(
        "-m", "seed=40,50", "renderer.exposure=0.5,0.9", "camera.only.width=${seed}", "until=sample"
    )
    assert status == 0, output
    found = [
        (run.record.seed, run.scene.cameras["only"].width, run.config_data["renderer"]["exposure"])
        for run in bench.sweep.runs
    ]
    assert found == [(40, 40, 0.5), (40, 40, 0.9), (50, 50, 0.5), (50, 50, 0.9)]
    assert sorted(path.name for path in bench.folder.iterdir()) == ["faults", "outputs"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-m seed=0,5 batch=10", "Two jobs would both make faulty/seed-5-"),
        ("-m seed=1,-1", "seed=-1: it must be greater"),
        ("-m seed=1 camera.only.width=64,9999", "No job was started"),
        ("-m cluster.workers=1,2", "must be the same throughout"),
        ("batch=2 hydra.run.dir=here", "cannot go with batch"),
        ("seed=40 batch=2 camera.only.width=${seed}", "Use batch=1"),
        ("-m seed=0,1000000 batch=1000000", "from 1 to 1000000 runs"),
    ],
)
def test_a_sweep_that_cannot_be_right_starts_nothing(bench, verb, monkeypatch, arguments, expected):
    monkeypatch.chdir(bench.folder)
    status, output = verb("--config-dir", PROJECT / "tests/faulty", *arguments.split(), *bench.overrides)
    assert (status, "Traceback" in output) == (1, False)
    assert expected in output
    assert not (bench.folder / "outputs/sweeps").exists()


@pytest.mark.slow
def test_slurm_without_slurm_says_so(tmp_path):
    assert "Slurm's commands are not on this machine's PATH" in cli("cluster=slurm", cwd=tmp_path, PATH="").stderr


@pytest.mark.slow
def test_a_worker_that_differs_from_the_submission_fails(bench):
    bench.ask("raise-1")
    sweep = refscene.run_sweep([bench.config("seed=1")])
    record = sweep.folder / "sweep.json"
    data = json.loads(record.read_text())
    data["variants"][0]["pins"]["render"]["backend"] = "llvm"
    record.write_text(json.dumps(data))
    bench.ask()
    make_runs(sweep, [0], ["shown"], threads=1)
    assert "it has backend scalar, not llvm" in bench.sweep.outcomes[0].message
    assert not list(bench.faults.iterdir())


@pytest.mark.slow
def test_an_interrupted_sweep_can_be_reported_and_resumed(bench):
    bench.ask("stall-2", "raise-0")
    process = bench.start("batch=4", "seed=0", "cluster.workers=1")
    worker = eventually(lambda: bench.begun().get(2))
    assert "1 of 4 runs passed" in cli("report", bench.sweep.folder, cwd=bench.folder).stdout
    rows = list(csv.DictReader((bench.sweep.folder / "report.csv").read_text().splitlines()))
    assert [row["cause"] for row in rows] == ["error", "", "unfinished", "unfinished"]
    assert float(rows[1]["theta.block.mass"]) == bench.sweep.runs[1].theta["block.mass"]
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    assert "unfinished" in cli("verify", bench.sweep.folder, cwd=bench.folder).stdout
    bench.ask()
    assert bench.run("batch=4", "seed=0", "cluster.workers=1")[0] == 0


@pytest.mark.slow
def test_sweeps_that_meet_on_runs_while_the_cache_is_deleted_corrupt_nothing(bench):
    configs = [bench.config(f"seed={seed}", "batch=8", "cluster.workers=2") for seed in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        futures = [pool.submit(refscene.run_sweep, [config]) for config in configs]

        def finished():
            shutil.rmtree(bench.folder / "outputs/cache", ignore_errors=True)
            return all(future.done() for future in futures)

        eventually(finished)
    for sweep in (future.result() for future in futures):
        assert [outcome.message or outcome.status for outcome in sweep.outcomes] == ["passed"] * 8
        assert all(run.files_now() == run.record.files for run in sweep.runs)


def test_kitchen_seeds_share_their_views_at_rest(load, published):
    run = refscene.make_scene(load(*QUICK, "experiment=dataset", "seed=9"))
    assert (run.folder / "bundle/views/workspace.png").samefile(published.folder / "bundle/views/workspace.png")
    assert not (run.folder / "hidden/renders/B").exists()


@pytest.mark.slow
def test_a_full_disk_leaves_nothing_half_published(bench, tmp_path):
    """A real file system, a little larger each time, until the run fits."""
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "none", disk], capture_output=True).returncode:
        pytest.skip("mounting needs root")
    config, reached = dataclasses.replace(bench.config(), output_root=disk), set()
    try:
        for pages in range(1, 200):
            subprocess.run(["mount", "-o", f"remount,size={4 * pages}k", disk], check=True)
            try:
                run = refscene.make_scene(config)
                break
            except OSError:
                pass
            published = [zone for zone in ZONES[1:] if (config.folder / zone).exists()]
            if (config.folder / "run.json").exists():
                record = refscene.load_run(config.folder).record
                reached.add(record.reached)
                assert record.status == "failed"
            for manifest in (path for zone in published for path in (config.folder / zone).rglob("manifest.json")):
                assert json.loads(manifest.read_text())["files"].items() <= hash_tree(manifest.parent).items()
            assert len(published) in (0, 2)
        assert reached == {"sample", "validate", "render", "publish"}
        assert run.files_now() == run.record.files
        assert hash_tree(run.folder, ZONES) == hash_tree(refscene.make_scene(bench.config()).folder, ZONES)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.ci
def test_the_first_failure_can_stop_a_sweep_and_the_same_command_goes_on(bench):
    bench.ask("gate-1")
    jobs = [bench.config("seed=0", "batch=4", "until=sample", "cluster.workers=1", "cluster.stop_on_failure=true")]
    ends = [(outcome.cause, outcome.ended) for outcome in refscene.run_sweep(jobs).outcomes]
    assert ends == [(None, None), ("gate", None), ("unfinished", "stopped"), ("unfinished", "stopped")]
    assert [outcome.cause for outcome in refscene.run_sweep(jobs).outcomes] == [None, "gate", None, None]
