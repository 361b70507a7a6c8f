"""`refscene pair A B`: compare two policies or harnesses on the same episodes."""

import argparse

from refscene.errors import RunError
from refscene.improve.compared_episodes import load_side, policies_of, side_of_sweep
from refscene.improve.paired import pair
from refscene.storage.files import user_path
from refscene.sweeps.record import load_sweep


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="refscene pair", description=__doc__)
    parser.add_argument("a", help="a sweep, or a folder of episodes")
    parser.add_argument("b", nargs="?", help="the same. Without it, A is a sweep of two policies")
    parser.add_argument("--to", help="also write it to this JSON file")
    options = parser.parse_args(arguments)
    if options.b:
        compared = [load_side(options.a), load_side(options.b)]
    else:
        sweep = load_sweep(options.a)
        compared = [side_of_sweep(name, sweep, variants) for name, variants in policies_of(sweep).items()]
        if len(compared) != 2:
            raise RunError(f"{options.a} has the episodes of {len(compared)} policies, not two.")
    paired = pair(*compared)
    print(paired.text())
    if options.to:
        paired.write(user_path(options.to))
    return 1 if paired.void else 0
