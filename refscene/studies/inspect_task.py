"""The Inspect task that asks about an export's packages. `evaluate` runs it, and so can `inspect eval`.

inspect eval refscene/estimate -T export=for_agent -T to=study --model openai/MODEL --epochs 3
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalSpec
from inspect_ai.model import GenerateConfig
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import EarlyStop

from refscene.errors import InfrastructureError
from refscene.studies.keys import hide_keys
from refscene.studies.models import ask_model
from refscene.studies.prompt import Request, Template
from refscene.studies.settings import RETRIES, TIMEOUT_S, model_agent
from refscene.studies.store import Answer, Study
from refscene.studies.work import MOST_FAILURES, Budget, OpenExport, Work

Ask = Callable[[Request, TaskState], Awaitable[Answer]]
_POLL_S = 0.05


class Recorder:
    """Stores each answer in a study as it comes. As Inspect's `EarlyStopping`, it also skips what need not be asked."""

    def __init__(self, work: Work | None, budget: Budget) -> None:
        self.work, self._budget = work, budget

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        return "refscene"

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        if self.work and not self.work.lacks(str(id), epoch):
            return EarlyStop(id=id, epoch=epoch, reason="The study has this reply already.")
        while self._budget.must_wait:
            await asyncio.sleep(_POLL_S)
        if self._budget.is_spent or (self.work and self.work.failures_in_a_row >= MOST_FAILURES):
            return EarlyStop(id=id, epoch=epoch, reason="The budget is spent, or the provider keeps failing.")
        self._budget.in_flight += 1
        return None

    def record(self, package: str, repeat: int, answer: Answer) -> None:
        if self.work:
            self.work.record(package, repeat, answer)
            self._budget.count(self.work.replies[package, repeat])

    async def complete_sample(self, id: str | int, epoch: int, scores: Mapping[str, Any]) -> None:
        """Do nothing. Inspect calls this only for some samples, so `release` counts the calls that end."""

    def release(self) -> None:
        self._budget.in_flight -= 1

    async def complete_task(self) -> dict[str, Any]:
        return {}


class _RecorderOfInspectEval(Recorder):
    """The recorder under `inspect eval`, which learns the model and its settings only when the task starts."""

    def __init__(self, study: Study, export: OpenExport, template: Template, requests: dict[str, Request]) -> None:
        super().__init__(None, Budget())
        self._parts, self._locks = (study, export, template, requests), ExitStack()

    async def start_task(self, task: EvalSpec, samples: list[Sample], epochs: int) -> str:
        study, export, template, requests = self._parts
        study.require_usable()
        options = task.model_generate_config.model_dump(mode="json", exclude_none=True)
        agent = model_agent(task.model, template, task.model_base_url, options, task.model_args)
        self.work = Work(study, export.series(agent, study, template.source), requests, epochs)
        self._locks.enter_context(study.writing(self.work.series))
        self.work.load()
        return "refscene"

    async def complete_task(self) -> dict[str, Any]:
        self._locks.close()
        return {}


@task
def estimate(export: str, to: str | None = None, prompt: str | None = None) -> Task:
    """Ask a model to estimate the withheld parameters of each package in an export.

    The task has no θ, so Inspect's score is only the share of packages that were answered.

    Args:
        export: The export's folder.
        to: A study in which to store the replies, so that `refscene table` can score them.
        prompt: A template to use in place of the built-in one.
    """
    hide_keys()
    opened, template = OpenExport.open(export), Template(prompt)
    requests = opened.requests(template.request)
    recorder = _RecorderOfInspectEval(Study(to), opened, template, requests) if to else Recorder(None, Budget())
    config = GenerateConfig(max_retries=RETRIES, attempt_timeout=int(TIMEOUT_S))
    return make_task(requests, partial(ask_model, price=None), recorder, config=config)


def make_task(requests: Mapping[str, Request], ask: Ask, recorder: Recorder, **options: Any) -> Task:
    """Make a task with a sample for each request. `options` are further arguments of `Task`."""

    @solver(name="answer_package")
    def answer_package() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            try:
                answer = await ask(requests[str(state.sample_id)], state)
                recorder.record(str(state.sample_id), state.epoch, answer)
            finally:
                recorder.release()
            if answer.read.outcome == "failed":
                raise InfrastructureError(answer.read.problem)
            state.metadata |= {"outcome": answer.read.outcome, "estimate": answer.read.estimate}
            return state

        return solve

    samples = [Sample(id=id, input=request.text) for id, request in requests.items()]
    return Task(
        samples, solver=answer_package(), scorer=answered(), early_stopping=recorder, fail_on_error=False, **options
    )


@scorer(metrics=[mean()])
def answered() -> Scorer:
    """Score 1 for a reply that holds an answer, and 0 for any other."""

    async def score(state: TaskState, target: Target) -> Score:
        outcome = state.metadata.get("outcome")
        return Score(
            value=float(outcome == "answered"), answer=str(state.metadata.get("estimate")), explanation=outcome
        )

    return score
