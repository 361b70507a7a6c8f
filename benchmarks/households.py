"""A household's time as a multiple of a tabletop's with as many objects, from the seed to the published scene.

python benchmarks/households.py --seeds 3 renderer=draft
"""

import argparse
import tempfile
import time

import refscene


def seconds(root, *overrides):
    config, start = refscene.load_config(f"output_root='{root}'", *overrides), time.perf_counter()
    refscene.make_scene(config)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    families = ("family=household", "family=tabletop")
    with tempfile.TemporaryDirectory() as root:
        for family in families:  # so that neither pays for compiling, or for converting the robot
            seconds(root, family, *options.overrides)
        for count in (1, 3):  # five cubes do not always fit on a tabletop
            shared = (f"family.objects={count}", "demo_views=false", *options.overrides)
            times = [[seconds(root, f, f"seed={1000 + n}", *shared) for f in families] for n in range(options.seeds)]
            ours, theirs = (sum(each) / options.seeds for each in zip(*times, strict=True))
            print(f"{count} objects: household {ours:.1f} s, tabletop {theirs:.1f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
