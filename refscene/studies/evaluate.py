"""Ask models, commands and the built-in baselines about every package of some exports."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from refscene import extras
from refscene.errors import ConfigError, unknown
from refscene.observe.conditions import Condition
from refscene.storage.files import user_path
from refscene.studies import plan
from refscene.studies.baselines import ask_handbook, ask_identify
from refscene.studies.keys import hide_keys
from refscene.studies.prompt import Template
from refscene.studies.settings import RETRIES, TIMEOUT_S, Connection, command_agent, model_agent
from refscene.studies.store import LOGS, Study
from refscene.studies.work import Budget, Work

BASELINES = ("handbook", "identify")
_MOST_REPEATS = 1000


@dataclass(frozen=True)
class Tally:
    """How far one agent is with one export."""

    name: str
    kind: str
    """Whether the agent is a `model`, a `command` or a `baseline`."""
    condition: str
    wanted: int
    """The number of answers that were asked for: packages times repeats."""
    missing: int
    """The number of those that are still to be asked, because they failed or were not reached."""
    outcomes: dict[str, int]
    problems: dict[str, str]
    """The first note on a reply with each outcome, such as why it failed, or which of its values was left out."""

    @classmethod
    def of(cls, work: Work) -> "Tally":
        agent, replies = work.series.agent, list(work.replies.values())
        wanted, outcomes = len(work.requests) * work.repeats, Counter(str(reply.outcome) for reply in replies)
        problems = {str(r.outcome): r.notes[0] for r in reversed(replies) if r.notes}
        return cls(agent.name, agent.kind, work.series.condition, wanted, len(work.missing), dict(outcomes), problems)


@dataclass(frozen=True)
class Evaluation:
    """The state of a study after `evaluate`.

    Examples:
        ```python
        done = refscene.evaluate("for_agent", to="study", models=["ollama/my-model"])
        for tally in done.tallies:
            print(tally.name, tally.outcomes, f"{tally.missing} still to ask")
        ```
    """

    folder: Path
    """The study's folder."""
    tallies: list[Tally]
    """The progress of each agent on each export, with `name`, `condition`, `wanted`, `missing` and `outcomes`."""
    first_prompt: str | None = None
    """The text of the first request to a model or a command."""
    is_budget_spent: bool = False
    """Whether the limit on tokens or on cost has been reached."""
    warnings: list[str] = field(default_factory=list)
    """What the user should know, such as that a command could read the answer key."""

    @property
    def is_complete(self) -> bool:
        """Whether every answer that was asked for is in the study."""
        return not any(tally.missing for tally in self.tallies)


def evaluate(
    *exports: str | Path,
    to: str | Path,
    models: Sequence[str] = (),
    commands: Sequence[str] = (),
    baselines: Sequence[str] = BASELINES,
    repeats: int = 1,
    limit: int | None = None,
    name: str | None = None,
    prompt: str | Path | None = None,
    structured: bool = False,
    base_url: str | None = None,
    options: Mapping[str, Any] | None = None,
    model_args: Mapping[str, Any] | None = None,
    prices: Mapping[str, tuple[float, float]] | None = None,
    token_limit: int | None = None,
    cost_limit: float | None = None,
    timeout_s: float = TIMEOUT_S,
    retries: int = RETRIES,
    parallel: int | None = None,
    sandbox: str = "local",
    retry_crashed: bool = False,
    priors: Sequence[str] = (),
    config_dir: str | Path | None = None,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
    answer_keys: Sequence[str | Path] = (),
) -> Evaluation:
    """Ask models and commands about each package of some exports, and store their replies in a study.

    Only the exports are read, so this can run where θ is not. The exception is a `-lab` export, whose lab needs its
    answer key and its runs. What the study already holds is not asked again.

    Args:
        *exports: The folders of the exports.
        to: The study's folder, which is new, empty, or a study to add to.
        models: The models to ask, by their names in Inspect, such as `openai/MODEL` or `ollama/MODEL`.
        commands: Shell commands. Each runs once for each package and repeat, in a fresh copy of the package.
        baselines: The built-in agents to add: `handbook`, and `identify`, which needs a condition with motion.
        repeats: How many times each model and command is asked about each package.
        limit: How many packages of each export to use. By default all are.
        name: The name in tables of the one model or command.
        prompt: A Jinja template to use in place of the built-in prompt.
        structured: Whether the models' servers are to hold each estimate to its JSON Schema, which small models need.
        base_url: The address of the models' server, where it is not their provider's own.
        options: Inspect's generation options for the models, such as `{"max_tokens": 4000, "temperature": 0}`.
        model_args: Further arguments for the models' providers.
        prices: The price in USD of a million input tokens and of a million output tokens, by model.
        token_limit: No call begins once the study's replies have used this many tokens.
        cost_limit: No call begins once the study's replies have cost this many USD. It needs each model's price.
        timeout_s: How long one call of a model, or one run of a command, may take.
        retries: How often a call is sent again after a timeout, a rate limit or a server's error.
        parallel: How many calls of one agent may be in flight. By default 8 for a model, and for a command one a core.
        sandbox: Where commands run: `local`, `docker`, `docker:compose.yaml`, or another of Inspect's sandboxes.
        retry_crashed: Whether to run a command again on the packages on which it crashed.
        priors: Overrides of the family's config for `identify`, if the scenes were made with other priors.
        config_dir: The folder of a family of your own, which `identify` needs.
        dry_run: Whether to only count the calls and fill in the first prompt. Nothing is then sent or written.
        progress: Called after each reply, with the numbers of calls that have ended and that were to be made.
        answer_keys: The answer keys of `-lab` exports, unless they are near the exports or the working folder.

    Raises:
        ConfigError: An argument or the prompt is not valid, or a model cannot be opened.
        SetError: A folder is not an export, or `to` holds something other than a study.
        RunError: A package has changed since it was exported.
        UnavailableError: The extra `evaluate` is not installed, or the sandbox does not start.

    Examples:
        ```python
        done = refscene.evaluate("for_agent", to="study", models=["openai/MODEL"], repeats=3)
        assert done.is_complete
        print(refscene.table("study").rows[0].skill)
        ```
    """
    options, model_args, prices = dict(options or {}), dict(model_args or {}), dict(prices or {})
    models, commands = list(dict.fromkeys(models)), list(dict.fromkeys(commands))
    numbers = {"number of repeats": repeats, "limit": limit, "token limit": token_limit, "cost limit": cost_limit}
    _require_sound(numbers | {"timeout": timeout_s, "number of parallel calls": parallel}, retries, baselines)
    _require_prices(models, prices, cost_limit)
    if name and len(models) + len(commands) != 1:
        raise ConfigError("A name is for one model or one command. Add the others to the study with another call.")
    hide_keys()
    study, template, folder = Study(to), Template(prompt), user_path(config_dir) if config_dir else None
    study.require_usable()
    settings = options | ({"structured": True} if structured else {})
    agents = [model_agent(model, template, base_url, settings, model_args) for model in models]
    agents += [command_agent(command, timeout_s, sandbox) for command in commands]
    agents = [agent.model_copy(update={"name": name}) if name else agent for agent in agents]
    opened, asked, built_in = plan.open_exports(exports, limit, study, answer_keys), list[Work](), list[Work]()
    warnings = list(plan.keys_within_reach(opened)) if commands and sandbox == "local" else []
    for export in opened:
        asked += plan.work_of_agents(agents, export, study, template, repeats, retry_crashed=retry_crashed)
        own, skipped = plan.work_of_baselines(baselines, export, study, priors, folder)
        built_in, warnings = built_in + own, warnings + skipped
    if not (works := asked + built_in):
        raise ConfigError("There is no one to ask. Name a model or a command.")
    for work in works:
        work.load()
    budget = Budget(token_limit, cost_limit)
    if not dry_run:
        typed = {agent.sha256: command for agent, command in zip(agents[len(models) :], commands, strict=True)}
        connection = Connection(base_url, options, model_args, prices, timeout_s, retries, parallel, typed)
        _ask(study, works, connection, budget, partial(ask_identify, overrides=priors, config_dir=folder), progress)
    if budget.is_limited and budget.unmetered:
        warnings.append(
            f"The limit misses {budget.unmetered} of the models' replies, whose tokens or cost are unknown."
        )
    first = next(iter(asked[0].requests.values())).text if asked else None
    return Evaluation(study.folder, list(map(Tally.of, works)), first, budget.is_spent, warnings)


def _require_sound(positive: Mapping[str, float | None], retries: int, baselines: Sequence[str]) -> None:
    for what, value in positive.items():
        if value is not None and not 0 < value < math.inf:
            raise ConfigError(f"The {what} must be above zero.")
    if (positive["number of repeats"] or 0) > _MOST_REPEATS or retries < 0:
        raise ConfigError(f"There can be at most {_MOST_REPEATS} repeats, and no fewer than 0 retries.")
    for baseline in set(baselines) - {*BASELINES, "prior"}:
        raise ConfigError(unknown("baseline", baseline, BASELINES))


def _require_prices(models: Sequence[str], prices: Mapping[str, tuple[float, float]], cost_limit: float | None) -> None:
    for model in prices.keys() - set(models):
        raise ConfigError(f"There is a price for {model}, which is none of the models.")
    if cost_limit and (unpriced := [model for model in models if model not in prices]):
        raise ConfigError(f"A limit on cost needs each model's price, as in --price {unpriced[0]}=1.25,10.")


def _ask(
    study: Study,
    works: Sequence[Work],
    connection: Connection,
    budget: Budget,
    identify: Callable[[Work], None],
    progress: Callable[[int, int], None],
) -> None:
    """Ask for every missing answer: first the models and commands, and then the baselines."""
    askers = None
    if asked := [work for work in works if work.missing and work.series.agent.kind != "baseline"]:
        extras.require("evaluate", "Asking a model or a command")
        if any(work.series.agent.kind == "command" and Condition.parse(work.series.condition).lab for work in asked):
            extras.require("lab", "Giving a command a lab")
        from refscene.studies.asking import Askers

        askers = Askers(asked, connection)
    with ExitStack() as locks:
        for work in works:
            locks.enter_context(study.writing(work.series))
            work.load()  # again, since another process may have added replies before the lock was taken
        total, ended = sum(len(work.missing) for work in works), count(1)
        for work in works:
            work.on_reply = lambda: progress(next(ended), total)
        if total:
            progress(0, total)
        if askers:
            for series in study.series() if budget.is_limited else ():
                for reply in study.replies(series) if series.agent.kind == "model" else ():
                    budget.count(reply)
            askers.run(budget, study.folder / LOGS)
        for work in works:
            if work.series.agent.kind == "baseline":
                (ask_handbook if work.series.agent.name == "handbook" else identify)(work)
