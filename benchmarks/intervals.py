"""How often the 95% interval of a success rate holds the true rate, when scenes differ in how hard they are.

python benchmarks/intervals.py --trials 2000

Each population gives every scene a rate of its own. The table also has Wilson's interval over all the episodes, which
takes them to be independent.
"""

import argparse
from functools import cache

import numpy as np

from refscene.episodes.tasks.intervals import success_interval, wilson

POPULATIONS = {
    "every scene at 50%": (0.5, lambda random, shape: np.full(shape, 0.5)),
    "rates from Beta(4, 1)": (0.8, lambda random, shape: random.beta(4, 1, shape)),
    "rates from Beta(0.3, 0.3)": (0.5, lambda random, shape: random.beta(0.3, 0.3, shape)),
    "15% of scenes at 0, the rest at 98%": (0.833, lambda random, shape: 0.98 * (random.random(shape) > 0.15)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--episodes", type=int, default=10, help="on each scene")
    options = parser.parse_args()
    random, interval, episodes = np.random.default_rng(0), cache(success_interval), options.episodes
    print(f"{'population':38}scenes  coverage  mean width  Wilson's coverage")
    for name, (rate, draw) in POPULATIONS.items():
        for scenes in (10, 50):
            wins = np.sort(random.binomial(episodes, draw(random, (options.trials, scenes)))).tolist()
            ours = np.array([interval(tuple((won, episodes) for won in row)) for row in wins])
            pooled = np.array([wilson(sum(row) / scenes / episodes, scenes * episodes) for row in wins])
            coverage = [np.mean((ends[:, 0] <= rate) & (rate <= ends[:, 1])) for ends in (ours, pooled)]
            print(f"{name:38}{scenes:6}{coverage[0]:10.1%}{np.diff(ours).mean():12.2f}{coverage[1]:19.1%}", flush=True)


if __name__ == "__main__":
    main()
