"""`refscene analyze RECORDINGS...`: check episodes, build their task graphs, and screen them for recoveries."""

import argparse
from pathlib import Path
from typing import get_args

from refscene import extras
from refscene.cli.console import short
from refscene.episodes.config import import_users
from refscene.episodes.tasks.results import Label
from refscene.errors import RunError, plural
from refscene.report.analysis_page import analysis_page
from refscene.storage.files import user_path, write_text
from refscene.storage.hashing import hash_data
from refscene.taskgraph.analysis import Analysis, analyze
from refscene.taskgraph.packet import write_packet
from refscene.taskgraph.summary import summarise

ANALYSIS, PAGE, SUMMARIES = "analysis.json", "analysis.html", "summaries.jsonl"
_LISTED = 10


def add_plugin_options(parser: argparse.ArgumentParser) -> None:
    """Add `--import` and `--task`, which choose the task-graph plugin."""
    parser.add_argument(
        "--import", dest="imports", action="append", default=[], metavar="FILE", help="with plugins of your own"
    )
    parser.add_argument("--task", help="use this task's plugin, whatever the recordings say")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene analyze", description=__doc__)
    parser.add_argument("recordings", nargs="+", help="episodes, or folders above them")
    parser.add_argument("--to", help="a folder; by default one under outputs/analyses")
    parser.add_argument("--packets", action="store_true", help="also write a review packet for each episode")
    add_plugin_options(parser)
    options = parser.parse_args(arguments)
    extras.require("episodes", "refscene analyze")
    for name in options.imports:
        import_users(name, "--import")
    analysis = analyze(options.recordings, options.task)
    name = hash_data(sorted(str(user_path(path)) for path in options.recordings))[:12]
    folder = user_path(options.to or Path("outputs", "analyses", name))
    undamaged = [episode for episode in analysis.episodes if not episode.damaged]
    write_text(folder / ANALYSIS, analysis.model_dump_json() + "\n")
    write_text(folder / SUMMARIES, "".join(summarise(episode).model_dump_json() + "\n" for episode in undamaged))
    write_text(folder / PAGE, analysis_page(analysis, folder))
    if options.packets:
        for episode in undamaged:
            write_packet(episode, folder / "packets" / episode.source[:16])
    print(*_lines(analysis), f"\nPage  {short(folder / PAGE)}", sep="\n")
    if options.packets:
        print(f"Wrote {plural(len(undamaged), 'packet')} to {short(folder / 'packets')}")
    if unread := [episode for episode in analysis.episodes if not episode.segments]:
        causes = (f"  {short(Path(episode.folder))}: {episode.reason}" for episode in unread[:_LISTED])
        raise RunError(
            "\n".join([f"{len(unread)} of {plural(len(analysis.episodes), 'episode')} could not be analysed:", *causes])
        )
    return 0


def _lines(analysis: Analysis) -> list[str]:
    labels, lines = get_args(Label), [f"{'screened as':26}{'episodes':>9}{'succeeded':>11}{'with a cycle':>14}"]
    for label in labels:
        episodes = [episode for episode in analysis.episodes if episode.label == label]
        succeeded, cyclic = (
            sum(bool(e.result and e.result.success) for e in episodes),
            sum(bool(e.cycles) for e in episodes),
        )
        lines.append(f"{label:26}{len(episodes):9}{succeeded:11}{cyclic:14}")
    if analysis.repeats:
        lines.append(f"Not counted, being byte for byte the same as one of those: {len(analysis.repeats)} more.")
    if unexplained := analysis.unexplained:
        lines += ["", f"No fault explains {plural(len(unexplained), 'failed episode')}:"]
        for episode in unexplained[:_LISTED]:
            assert episode.result
            last = episode.segments[-1]
            ending = f"{episode.result.end_reason} after {last.time_s[1]:g} s, in the phase {last.state.phase}"
            lines.append(f"  {short(Path(episode.folder))}: {ending}")
        if len(unexplained) > _LISTED:
            lines.append("  The page marks the others.")
    if confusion := analysis.confusion:
        lines += ["", "Known labels of injected episodes (rows), against the screening (columns, in the same order):"]
        lines += [f"{known:26}" + "".join(f"{confusion[known, label]:6}" for label in labels) for known in labels]
        hits = confusion["recovered", "recovered"]
        predicted = sum(count for (_, screened), count in confusion.items() if screened == "recovered")
        actual = sum(count for (known, _), count in confusion.items() if known == "recovered")
        lines.append(f"For recovered, precision is {hits} of {predicted}, and recall is {hits} of {actual}.")
    return lines
