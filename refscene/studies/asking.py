"""Run the models' and the commands' work through Inspect. Importing this module imports Inspect, which is slow."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import inspect_ai
from inspect_ai import Task
from inspect_ai.log import read_eval_log_sample_summaries
from inspect_ai.model import Model

from refscene.errors import InfrastructureError, UnavailableError
from refscene.processes.pool import usable_cores
from refscene.studies.commands import ask_command
from refscene.studies.inspect_task import Recorder, make_task
from refscene.studies.keys import without_keys
from refscene.studies.models import ask_model, open_model, plain_message
from refscene.studies.settings import PARALLEL_CALLS, Connection
from refscene.studies.work import Budget, Work

_NO_DOTENV = "PYTHON_DOTENV_DISABLED"


@contextmanager
def _without_dotenv() -> Iterator[None]:
    """Keep Inspect from loading a `.env` file from some parent folder, which could change the key or the server."""
    was_set = _NO_DOTENV in os.environ
    os.environ.setdefault(_NO_DOTENV, "1")
    try:
        yield
    finally:
        if not was_set:
            del os.environ[_NO_DOTENV]


class Askers:
    """The models and commands that have work to do. The models are opened at once, so that a wrong one stops all."""

    def __init__(self, works: Sequence[Work], connection: Connection) -> None:
        self._works, self._connection = works, connection
        limits = {
            "max_retries": connection.retries,
            "attempt_timeout": max(round(connection.timeout_s), 1),
            "max_connections": connection.parallel or PARALLEL_CALLS,
        }
        names = dict.fromkeys(w.series.agent.settings["model"] for w in works if w.series.agent.kind == "model")
        options = {**limits, **connection.options}
        with _without_dotenv():
            self._models: dict[str, Model] = {
                name: open_model(name, connection.base_url, options, connection.model_args) for name in names
            }

    def run(self, budget: Budget, logs: Path) -> None:
        """Ask for all that is missing, with the agents side by side and without Inspect's own display."""
        if not (tasks := [self._task(work, budget) for work in self._works if work.missing]):
            return
        agents = len({work.series.agent.sha256 for work in self._works})
        try:
            with _without_dotenv():
                results = inspect_ai.eval(
                    tasks,
                    model=None,
                    log_dir=str(logs),
                    display="none",
                    log_level="error",
                    log_images=False,  # the study keeps one copy of each, where the log would keep one for every call
                    log_realtime=False,
                    ctl_server=False,
                    max_tasks=agents,
                    max_subprocesses=agents * (self._connection.parallel or usable_cores()),
                )
        except Exception as error:  # such as a sandbox that is not installed
            raise UnavailableError(f"Inspect could not start. {plain_message(error)}") from None
        if len(results) < len(tasks) or any(log.status == "cancelled" for log in results):
            raise KeyboardInterrupt
        for log in results:
            errors = [log.error and log.error.message, *(s.error for s in read_eval_log_sample_summaries(log.location))]
            if first := next((e for e in errors if e and not e.startswith(InfrastructureError.__name__)), None):
                raise UnavailableError(f"Inspect met an error: {without_keys(first)[:1000]} Its log is {log.location}.")

    def _task(self, work: Work, budget: Budget) -> Task:
        agent, connection = work.series.agent, self._connection
        requests = {id: work.requests[id] for id, _ in work.missing}
        shared = {"name": f"refscene-{work.series.stem}", "epochs": work.repeats, "metadata": {"agent": agent.name}}
        if agent.kind == "model":
            name = agent.settings["model"]
            ask = partial(ask_model, price=connection.prices.get(name), structured="structured" in agent.settings)
            own = {"model": self._models[name], "max_samples": connection.parallel or PARALLEL_CALLS}
            return make_task(requests, ask, Recorder(work, budget), **shared, **own)
        command = connection.commands[agent.sha256]
        run = partial(ask_command, command=command, timeout_s=connection.timeout_s, session=work.session)
        kind, _, config = agent.settings["sandbox"].partition(":")
        own = {"sandbox": (kind, config) if config else kind, "max_samples": connection.parallel or usable_cores()}
        return make_task(requests, run, Recorder(work, Budget()), **shared, **own)
