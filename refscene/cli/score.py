"""`refscene score TRUTH ANSWERS`: score estimates of θ, or rebuilt scenes, for one run or a whole set."""

import argparse

from refscene.cli.console import short
from refscene.engines.registry import PACKAGES
from refscene.errors import ConfigError
from refscene.report.scores import ScorePage
from refscene.scoring.summary import compare_scores
from refscene.sets.score import TIMEOUT_S, score
from refscene.storage.files import json_text, user_path, write_text


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene score", description=__doc__)
    parser.add_argument("truth", help="a run, an export or its answer key, a frozen set, a sweep or a folder of runs")
    parser.add_argument(
        "answers", help="an estimate, a rebuilt scene, a CSV with a row a scene, or a folder of answers"
    )
    parser.add_argument("--condition", help="what the agent was given; by default the export's, or two_views-none")
    parser.add_argument(
        "--behaviour",
        action=argparse.BooleanOptionalAction,
        help="simulate each estimate too; by default only for a single scene",
    )
    parser.add_argument("--engine", choices=list(PACKAGES), default="mujoco")
    parser.add_argument("--timeout", type=float, default=TIMEOUT_S, metavar="S", help="for each answer's simulation")
    parser.add_argument("--workers", type=int, metavar="N", help="by default one a core")
    parser.add_argument("--against", metavar="ANSWERS", help="other answers, to be paired with these scene by scene")
    parser.add_argument("--against-truth", metavar="TRUTH", help="if those are for another export")
    parser.add_argument("--against-condition", metavar="CONDITION", help="if those are for another condition")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    parser.add_argument("--html", type=user_path, metavar="FILE", help="write a page with plots")
    options = parser.parse_args(arguments)
    if (options.against_truth or options.against_condition) and not options.against:
        raise ConfigError(
            "--against-truth and --against-condition describe the answers of --against, which is missing."
        )
    if options.html and options.html.suffix.lower() not in (".html", ".htm"):
        raise ConfigError(f"--html {options.html} must end in .html.")
    settings = {
        "behaviour": options.behaviour,
        "engine": options.engine,
        "timeout_s": options.timeout,
        "workers": options.workers,
    }
    scores, comparison = score(options.truth, options.answers, condition=options.condition, **settings), None
    if options.against:
        condition = options.against_condition or (None if options.against_truth else options.condition)
        other = score(options.against_truth or options.truth, options.against, condition=condition, **settings)
        comparison = compare_scores(scores, other)
    page = ScorePage(scores, comparison, (options.answers, options.against))
    if options.html:
        write_text(options.html, page.html())
    if options.json:
        print(json_text((comparison or scores).model_dump(mode="json")), end="")
    else:
        print(page.text() + f"\n\nPage: {short(options.html)}" if options.html else page.text())
    return 1 if len(scores.scenes) == 1 and "scored" not in scores.counts else 0
