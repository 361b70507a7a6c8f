"""`refscene lab EXPORT ID`: let an agent experiment on one hidden scene, over the Model Context Protocol."""

import argparse
import json
import sys
import threading

from refscene import extras
from refscene.cli.console import short
from refscene.errors import plural
from refscene.lab import Lab


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene lab", description=__doc__)
    parser.add_argument("export", help="an export of a -lab condition")
    parser.add_argument("id", help="the name of one of its packages")
    parser.add_argument("--session", default="default", metavar="NAME", help="each session has a budget of its own")
    parser.add_argument("--answer-key", metavar="FILE", help="if it is not near the export")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--http", nargs="?", const=0, type=int, metavar="PORT", help="listen on loopback, not on stdio")
    mode.add_argument("--replay", action="store_true", help="make the session's experiments again, and compare them")
    options = parser.parse_args(arguments)
    lab = Lab(options.export, options.id, session=options.session, answer_key=options.answer_key)
    if options.replay:
        return _replay(lab)
    extras.require("lab", "refscene lab")
    from refscene.lab.server import serve_on_stdio, serving_on_loopback

    if options.http is None:
        serve_on_stdio(lab)
        return 0
    with serving_on_loopback(lab, options.http) as address:
        print(address, flush=True)
        answers = short(lab.answer_file.parent)
        print(f"{plural(lab.budget_left, 'experiment')} left. Answers go to {answers}. Ctrl-C stops.", file=sys.stderr)
        threading.Event().wait()
    return 0


def _replay(lab: Lab) -> int:
    replayed = lab.replay()
    for number, (entry, is_same) in enumerate(replayed, start=1):
        print(f"{number:3}  {'same' if is_same else 'DIFFERS':8}{entry.tool} {json.dumps(entry.arguments)}")
    differing = sum(not is_same for _, is_same in replayed)
    print(f"{plural(len(replayed), 'experiment')} replayed, and {differing} gave another reply.")
    return 1 if differing else 0
