"""On a real Slurm: launchers/local_slurm.sh, which .ci/run starts."""

import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import PROJECT, cli, eventually

import refscene
from refscene.storage.hashing import hash_tree
from refscene.sweeps import slurm

ZONES = ("hidden", "bundle", "observation")
SMALL = ("cluster=slurm", "cluster.cpus=1", "cluster.mem_gb=1")
pytestmark = [
    pytest.mark.skipif(not os.environ.get("REFSCENE_TEST_SLURM"), reason="REFSCENE_TEST_SLURM is not set"),
    pytest.mark.xdist_group("slurm"),
    pytest.mark.ci,
]


def job_of(bench, seed):
    return eventually(lambda: next(run.job for run in bench.sweep.record.runs if run.seed == seed))


def test_a_failing_seed_a_cancelled_job_and_a_sigkill_are_reported_exactly(bench, tmp_path):
    arguments = ("-m", "seed=range(0,8,2)", "batch=2", *SMALL, "cluster.max_array_size=3")
    bench.ask("stall-1", "stall-4", "gate-6")
    process = bench.start(*arguments)
    eventually(lambda: 1 in bench.begun())
    subprocess.run(["scancel", job_of(bench, 1)], check=True)
    os.kill(eventually(lambda: bench.begun().get(4)), signal.SIGKILL)
    output = process.communicate(timeout=100)[0]
    assert process.returncode == 1
    assert {
        (run.seed, run.outcome.cause, run.outcome.ended) for run in bench.sweep.record.runs if run.outcome.cause
    } == {
        (1, "unfinished", "cancelled"),
        (4, "unfinished", "crashed"),
        (6, "gate", None),
    }
    for line in ("Submitted 4 jobs", "5 of 8 runs passed", "unfinished, cancelled: seed 1", "SIGKILL", "gate: seed 6"):
        assert line in output

    bench.ask("gate-6")
    status, output = bench.run(*arguments)
    assert (status, sorted(bench.begun())) == (1, [1, 4])
    assert all(line in output for line in ("Submitted 2 jobs", "7 of 8 runs passed", "gate: seed 6"))
    for seed in (0, 1, 4):
        serial = refscene.make_scene(bench.config(f"seed={seed}", f"output_root='{tmp_path / 'serial'}'"))
        assert hash_tree(bench.sweep.runs[seed].folder, ZONES) == hash_tree(serial.folder, ZONES)


@pytest.mark.slow
def test_a_job_that_is_killed_whole_does_not_hang_the_sweep(bench):
    bench.ask("stall-1")
    process = bench.start("seed=0", "batch=3", *SMALL)
    worker = eventually(lambda: bench.begun().get(1))
    job = int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(worker)]))
    os.kill(job, signal.SIGKILL)
    assert "unfinished, failed: seeds 1-2" in process.communicate(timeout=100)[0]


@pytest.mark.slow
def test_a_job_whose_time_is_up_is_requeued_and_the_same_command_waits_for_it(bench):
    bench.ask("stall-1")
    arguments = ("seed=0", "batch=3", *SMALL)
    first = bench.start(*arguments)
    eventually(lambda: bench.begun().get(1))
    job = job_of(bench, 1)
    first.kill()
    second = bench.start(*arguments)
    assert any("waiting for earlier jobs" in line for line in second.stdout)
    subprocess.run(["scancel", "--batch", "--signal=USR2", job], check=True)
    eventually(lambda: b"JobState=PENDING" in subprocess.check_output(["scontrol", "show", "job", job]))
    bench.ask()
    subprocess.run(["scontrol", "update", f"JobId={job}", "StartTime=now+3"], check=True)
    output = second.communicate(timeout=100)[0]
    assert (second.returncode, sorted(bench.begun())) == (0, [1, 2])
    assert "none of them left to make" in output


def test_what_slurm_refuses_is_said_at_once(bench):
    status, output = bench.run(*SMALL, "cluster.partition=nowhere")
    assert (status, "Traceback" in output) == (1, False)
    assert "invalid partition" in output.lower()


def test_the_local_slurm_listens_on_loopback_only():
    sockets = [line.split()[3] for line in subprocess.getoutput("ss -Hltnp").splitlines() if '"slurm' in line]
    assert sockets or os.geteuid()  # only root is told whose a socket is
    assert all(address.startswith("127.0.0.1:") for address in sockets)


@pytest.mark.slow
def test_the_viewers_job_prints_a_tunnel_to_the_port_that_it_serves(published, tmp_path):
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    line = ["sbatch", "--parsable", PROJECT / "launchers/view.sbatch", published.folder]
    job = subprocess.check_output(line, cwd=tmp_path, env=variables, text=True).strip()
    log = tmp_path / f"refscene-view-{job}.log"
    try:
        tunnel = eventually(lambda: log.exists() and re.search(r"ssh -N .* -L (\d+):127\.0\.0\.1:\1 ", log.read_text()))
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{tunnel[1]}") as page:
            assert b"<html" in page.read()
    finally:
        subprocess.run(["scancel", job], check=True)


@pytest.mark.slow
def test_an_experiment_fans_out(tmp_path):
    small = (
        "improve.tasks=[instructed_pick]",
        "improve.layouts={development:1,selection:1,test:1}",
        "improve.generations=1",
    )
    done = cli("experiment=improve", *small, "improve.baseline=false", "harness=skills", *SMALL, cwd=tmp_path)
    assert done.returncode == 0 and done.stdout.count("Submitted") == 3, done.stdout + done.stderr
    assert "rules   Success in 1 of 1" in done.stdout


def state_of(job, field="JobState"):
    return re.search(rf"{field}=(\S+)", subprocess.check_output(["scontrol", "show", "job", job], text=True))[1]


@pytest.fixture
def wrap(tmp_path, monkeypatch):
    """Put shell lines before one of Slurm's real commands."""
    (tmp_path / "bin").mkdir()
    real = {name: shutil.which(name) for name in ("sbatch", "squeue")}
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    def before(name, lines):
        (tmp_path / "bin" / name).write_text(f'#!/bin/bash\n{lines}\nexec {real[name]} "$@"\n')
        (tmp_path / "bin" / name).chmod(0o755)

    return before


@pytest.mark.slow
def test_the_last_task_of_an_array_requeues_itself_alone_and_the_outcome_is_collected_later(bench, verb):
    bench.ask("stall-0", "stall-1")
    arguments = ("-m", "seed=0,1", *SMALL, "cluster.wait=false", "until=sample")
    status, output = bench.run(*arguments)
    assert (status, "Submitted 2 jobs" in output, "refscene report" in output) == (0, True, True)
    eventually(lambda: len(bench.begun()) == 2)
    first, last = job_of(bench, 0), job_of(bench, 1)
    assert "Its jobs: 2 running" in verb("report", bench.sweep.folder)[1]
    assert "Nothing was submitted" in bench.run(*arguments)[1]
    subprocess.run(["scancel", "--batch", "--signal=USR2", last], check=True)
    eventually(lambda: state_of(last) == "PENDING")
    assert (state_of(first), state_of(first, "Restarts")) == ("RUNNING", "0")
    subprocess.run(["scancel", last], check=True)
    bench.ask()
    eventually(lambda: state_of(first) == "COMPLETED")
    output = verb("report", bench.sweep.folder)[1]
    assert "1 of 2 runs passed" in output and "unfinished, cancelled: seed 1" in output


def test_an_odd_output_root_and_a_users_own_variables_change_nothing(bench, monkeypatch):
    for name, value in (("SQUEUE_PARTITION", "elsewhere"), ("SQUEUE_USERS", "nobody"), ("SBATCH_JOB_NAME", "mine")):
        monkeypatch.setenv(name, value)
    root = bench.folder / "100%j of %A\ntouch $HOME 'x'"
    config = replace(bench.config(*SMALL, "until=sample"), output_root=root)
    sweep = refscene.run_sweep([config])
    assert [outcome.status for outcome in sweep.outcomes] == ["passed"]
    assert sorted(path.name for path in bench.folder.iterdir()) == [root.name, "faults"]
    assert "begins" in next(sweep.folder.glob("logs/*_log.out")).read_text()
    with pytest.raises(refscene.ConfigError, match="backslash"):
        refscene.run_sweep([replace(config, output_root=bench.folder / "a\\b")])


def test_hidden_partitions_and_other_clusters_are_asked_for(bench, wrap, tmp_path):
    wrap("squeue", f'echo "$@" > {tmp_path}/asked; echo "CLUSTER: far"; echo "7_0|PENDING|Priority"; exit')
    jobs = slurm.queue(tmp_path, bench.config(*SMALL, "+cluster.options.clusters=far").cluster)
    assert {"--all", "--clusters=far"} <= set((tmp_path / "asked").read_text().split())
    assert slurm.counted(jobs) == "jobs: 1 pending (Priority)"


@pytest.mark.slow
def test_a_submit_limit_is_waited_out_and_the_width_holds_across_arrays(bench, wrap):
    """A real limit needs Slurm's accounting database, so a wrapper refuses as sbatch does, at three jobs."""
    wrap(
        "sbatch",
        """last=$(grep -oP -- '--array=0-\\K\\d+' <<< "$*")
        if (( last + 1 + $(squeue --noheader --array | wc -l) > 3 )); then
            echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1
        fi""",
    )
    bench.ask("stall-0")
    process = bench.start("-m", "seed=range(0,4)", *SMALL, "cluster.array_width=1", "until=sample")
    assert any("2 of 4 jobs submitted; waiting for room" in line for line in process.stdout)
    bench.ask("stall-1")
    eventually(lambda: job_of(bench, 3) and 1 in bench.begun())
    assert (state_of(job_of(bench, 2)), state_of(job_of(bench, 2), "Reason")) == ("PENDING", "Dependency")
    bench.ask()
    assert "4 of 4 runs passed" in process.communicate(timeout=100)[0]


def test_a_submit_limit_that_no_wait_would_lift_is_said_at_once(bench, wrap):
    wrap("sbatch", "echo 'sbatch: error: AssocMaxSubmitJobLimit' >&2; exit 1")
    with pytest.raises(refscene.UnavailableError, match="AssocMaxSubmitJobLimit"):
        refscene.run_sweep(map(bench.config(*SMALL).with_seed, range(4)))


def test_the_first_failure_can_stop_the_queued_jobs(bench):
    bench.ask("gate-0")
    options = ("cluster.array_width=1", "cluster.stop_on_failure=true")
    status, output = bench.run("-m", "seed=range(0,6)", *SMALL, *options)
    assert (status, list(bench.begun()), "unfinished, stopped: seeds 1-5" in output) == (1, [0], True)
