"""On a real Slurm: launchers/local_slurm.sh, which .ci/run starts."""

import os
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from helpers import PROJECT, cli, eventually

import refscene
from refscene.storage.hashing import hash_tree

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


def test_a_job_that_is_killed_whole_does_not_hang_the_sweep(bench):
    bench.ask("stall-1")
    process = bench.start("seed=0", "batch=3", *SMALL)
    worker = eventually(lambda: bench.begun().get(1))
    job = int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(worker)]))
    os.kill(job, signal.SIGKILL)
    assert "unfinished, failed: seeds 1-2" in process.communicate(timeout=100)[0]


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


def test_an_experiment_fans_out(tmp_path):
    small = (
        "improve.tasks=[instructed_pick]",
        "improve.layouts={development:1,selection:1,test:1}",
        "improve.generations=1",
    )
    done = cli("experiment=improve", *small, "improve.baseline=false", "harness=skills", *SMALL, cwd=tmp_path)
    assert done.returncode == 0 and done.stdout.count("Submitted") == 3, done.stdout + done.stderr
    assert "rules   Success in 1 of 1" in done.stdout
