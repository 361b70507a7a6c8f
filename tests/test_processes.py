"""The one mechanism for work in another process, with a real child."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import eventually

from refscene.errors import UnavailableError, WorkerError
from refscene.processes.pool import in_workers
from refscene.processes.worker import Program, Worker

CHILD = """
import json, os, subprocess, time
from refscene.processes.serving import serve_bytes
print("A banner before the protocol begins", flush=True)

def answer(message):
    request = json.loads(message)
    print("The child says:", str(request)[:20], flush=True)
    if request == "abort":
        if not os.fork():  # a grandchild that keeps the pipes open
            time.sleep(60)
        os.abort()
    if request == "hang":
        time.sleep(60)
    reply = subprocess.Popen(["sleep", "60"]).pid if request == "spawn" else request
    return json.dumps([os.getpid(), reply]).encode()

serve_bytes(lambda: answer, end_with_parent=True)
"""


def program(**options):
    return Program([sys.executable, "-c", CHILD], os.environ, own_session=True, **options)


def is_gone(pid):
    status = Path(f"/proc/{pid}/stat")
    return not status.exists() or status.read_text().rpartition(") ")[2].startswith("Z")


@pytest.fixture
def worker():
    worker = Worker(program())
    yield worker
    worker.close()


def test_messages_larger_than_a_pipe_arrive_whole_whatever_the_child_prints(worker):
    text = "é\n" * 500_000
    assert worker.ask(text, 30)[1] == text


@pytest.mark.parametrize(
    ("fault", "cause", "message"),
    [("abort", "crashed", "killed by SIGABRT. The child says: abort"), ("hang", "timeout", "longer than 0.6 s")],
)
def test_a_crash_or_a_hang_ends_one_request_and_the_next_gets_a_new_process(worker, fault, cause, message):
    first, _ = worker.ask("hello", 30)
    with pytest.raises(WorkerError, match=message) as error:
        worker.ask(fault, 30 if fault == "abort" else 0.6)
    assert error.value.cause == cause and is_gone(first)
    assert worker.ask("again", 30)[0] != first


def test_a_wait_can_be_cancelled():
    cancel = []
    worker = Worker(program(), cancelled=lambda: bool(cancel))
    worker.start()
    cancel.append(True)
    with pytest.raises(WorkerError) as error:
        worker.ask("hang", None)
    assert error.value.cause == "cancelled"


def test_a_program_that_does_not_start_is_quoted():
    with pytest.raises(UnavailableError, match=r"did not start.*No module named"):
        Worker(Program.of_module("no_such_module")).ask("hello", 30)


def test_what_a_child_started_ends_with_it(worker):
    _, grandchild = worker.ask("spawn", 30)
    worker.close()
    eventually(lambda: is_gone(grandchild), 5)


@pytest.mark.ci
def test_a_child_ends_when_its_parent_is_killed(tmp_path):
    script = (
        "import test_processes as t; w = t.Worker(t.program()); print(w.ask(1, 30)[0], flush=True); w.ask('hang', 60)"
    )
    variables = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=variables) as parent:
        child = int(parent.stdout.readline())
        parent.send_signal(signal.SIGKILL)
    eventually(lambda: is_gone(child), 5)


def test_shown_output_goes_where_the_parents_does_and_a_log_is_appended_to(capfd, tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    in_workers([program(output="shown")], ["one"], lambda worker, task: worker.ask(task, 30))
    in_workers([program(output=log)], ["two"], lambda worker, task: worker.ask(task, 30))
    assert capfd.readouterr().out == "The child says: one\n"
    assert log.read_text() == "earlier\nThe child says: two\n"


def test_a_pool_keeps_the_order_of_its_tasks_and_leaves_no_process():
    replies = in_workers([program()] * 2, range(20), lambda worker, task: worker.ask(task, 30))
    assert [value for _, value in replies] == list(range(20))
    assert all(is_gone(pid) for pid, _ in replies)
