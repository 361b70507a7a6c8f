"""`refscene evaluate EXPORT... --to STUDY`: ask models and commands about exported packages, and keep their replies."""

import argparse
import json
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from refscene.cli.console import counting, short
from refscene.cli.identify import split_overrides
from refscene.errors import ConfigError, plural, shortened
from refscene.report.tables import Table, as_text
from refscene.studies.evaluate import BASELINES, Evaluation, evaluate
from refscene.studies.settings import RETRIES, TIMEOUT_S

_MENDS = {
    "answered": "The rest of such an answer counts. The study's page shows each reply with its notes.",
    "unreadable": "These count as no answer. The study's page shows each reply.",
    "failed": "These are not scored, and the same command asks them again.",
    "crashed": "These count as no answer. --retry-crashed runs them again.",
    "cut_off": "These count as no answer. --max-tokens and --timeout set the limits.",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="refscene evaluate", description=__doc__)
    parser.add_argument("exports", nargs="+", metavar="EXPORT", help="a folder that `refscene export` wrote")
    parser.add_argument("--to", required=True, metavar="STUDY", help="a new folder, or a study to add to or finish")

    def many(group: Any, flag: str, metavar: str, help: str) -> None:
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=f"{help}; may be repeated")

    group = parser.add_argument_group("whom to ask")
    many(group, "--model", "PROVIDER/NAME", "any of Inspect's models, such as openai/MODEL or ollama/MODEL")
    many(group, "--command", "CMD", "a shell command, which runs in a fresh copy of each package")
    group.add_argument("--name", help="the name in tables, if there is one model or command")
    group.add_argument("--baselines", default=",".join(BASELINES), metavar="NAMES", help="%(default)s, or none")
    group = parser.add_argument_group("how much to ask")
    group.add_argument("--repeats", type=int, default=1, metavar="N", help="calls for each package")
    group.add_argument("--limit", type=int, metavar="N", help="use only N packages of each export")
    group.add_argument("--token-limit", type=int, metavar="N", help="stop once the study has used N tokens")
    group.add_argument("--cost-limit", type=float, metavar="USD", help="stop once the study has cost this much")
    many(group, "--price", "MODEL=IN,OUT", "USD for a million input and a million output tokens")
    group.add_argument("--dry-run", action="store_true", help="show the first prompt and the number of calls")
    group.add_argument("--parallel", type=int, metavar="N", help="calls in flight: 8 a model, and a command a core")
    group.add_argument("--timeout", type=float, default=TIMEOUT_S, metavar="S", help="for each call (%(default)g)")
    group = parser.add_argument_group("models")
    group.add_argument("--prompt", metavar="FILE", help="a Jinja template in place of the built-in prompt")
    group.add_argument("--structured", action="store_true", help="have the server hold replies to the answer's schema")
    group.add_argument("--base-url", metavar="URL", help="the address of your own server")
    group.add_argument("--max-tokens", type=int, metavar="N", help="the longest reply")
    many(group, "--option", "KEY=VALUE", "a generation option, such as temperature=0 or reasoning_effort=high")
    many(group, "--model-arg", "KEY=VALUE", "an argument for the provider")
    group.add_argument(
        "--retries", type=int, default=RETRIES, metavar="N", help="after a provider's failure (%(default)d)"
    )
    group = parser.add_argument_group("commands")
    group.add_argument("--sandbox", default="local", help="local, which isolates no files; docker; docker:compose.yaml")
    group.add_argument("--retry-crashed", action="store_true", help="run a command again where it crashed")
    group = parser.add_argument_group("-lab conditions")
    many(group, "--answer-key", "FILE", "an export's answer key, which its lab needs, if that is not near it")
    group = parser.add_argument_group("the baseline identify")
    group.add_argument("--priors", default="", metavar="OVERRIDES", help="quoted overrides of the family's ranges")
    group.add_argument("--config-dir", help="where a family of your own is")
    return parser


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    longest = {} if options.max_tokens is None else {"max_tokens": options.max_tokens}
    with counting("answer") as progress:
        done = evaluate(
            *options.exports,
            to=options.to,
            models=options.model,
            commands=options.command,
            baselines=[name.strip() for name in options.baselines.split(",") if name.strip() not in ("none", "")],
            repeats=options.repeats,
            limit=options.limit,
            name=options.name,
            prompt=options.prompt,
            structured=options.structured,
            base_url=options.base_url,
            options=_pairs("--option", options.option) | longest,
            model_args=_pairs("--model-arg", options.model_arg),
            prices=dict(map(_price, options.price)),
            token_limit=options.token_limit,
            cost_limit=options.cost_limit,
            timeout_s=options.timeout,
            retries=options.retries,
            parallel=options.parallel,
            sandbox=options.sandbox,
            retry_crashed=options.retry_crashed,
            priors=split_overrides(options.priors),
            config_dir=options.config_dir,
            dry_run=options.dry_run,
            progress=progress,
            answer_keys=options.answer_key,
        )
    print(as_text(_plan(done) if options.dry_run else _summary(done)))
    for warning in done.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    return 0 if options.dry_run or done.is_complete else 1


def _pairs(flag: str, texts: Sequence[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` arguments. A value is JSON, such as 0.5 or true, or else text."""
    pairs: dict[str, Any] = {}
    for key, equals, value in (text.partition("=") for text in texts):
        if not (equals and key.isidentifier()):
            raise ConfigError(f"{flag} takes KEY=VALUE, such as temperature=0.")
        pairs[key] = {"True": True, "False": False}.get(value, value)
        with suppress(ValueError, RecursionError):
            pairs[key] = json.loads(value)
    return pairs


def _price(text: str) -> tuple[str, tuple[float, float]]:
    model, _, amounts = text.rpartition("=")
    with suppress(ValueError):
        sent, received = map(float, amounts.split(","))
        if model and all(0 <= amount < math.inf for amount in (sent, received)):
            return model, (sent, received)
    raise ConfigError(f"--price {text} must be MODEL=IN,OUT in USD for a million tokens, such as openai/MODEL=1.25,10.")


def _plan(done: Evaluation) -> Iterator[str | Table]:
    if done.first_prompt:
        yield f"The first prompt:\n\n{done.first_prompt}"
    rows = [(t.name, t.condition, str(t.wanted - t.missing), str(t.missing)) for t in done.tallies]
    calls = sum(tally.missing for tally in done.tallies if tally.kind != "baseline")
    yield Table("Answers", ("agent", "condition", "in the study", "to ask"), rows)
    yield f"This would make {plural(calls, 'call')} to models and commands. Nothing was sent or written."


def _summary(done: Evaluation) -> Iterator[str | Table]:
    rows, problems = [], []
    for tally in done.tallies:
        counts = [f"{count} {outcome.replace('_', ' ')}" for outcome, count in tally.outcomes.items()]
        if unasked := tally.wanted - sum(tally.outcomes.values()):
            counts.append(f"{unasked} not asked")
        rows.append((tally.name, tally.condition, ", ".join(counts)))
        problems += [
            f"{tally.name}, {outcome.replace('_', ' ')}: {shortened(problem, 600)}\n  {_MENDS[outcome]}"
            for outcome, problem in tally.problems.items()
            if outcome in _MENDS
        ]
    yield Table(f"Replies in {short(done.folder)}", ("agent", "condition", "outcomes"), rows)
    if problems:
        yield "\n".join(dict.fromkeys(problems))
    if done.is_complete:
        yield f"To score them where the answer key is: refscene table {short(done.folder)}"
    else:
        remedy = "with a higher limit on tokens or cost " if done.is_budget_spent else ""
        yield f"The study lacks {plural(sum(t.missing for t in done.tallies), 'answer')}. Run this {remedy}again."
