"""How often the 95% intervals of `refscene table` hold the true skill, with 30 scenes and 3 repeats.

python benchmarks/skill.py --trials 4000

Each scene has three parameters, drawn as the kitchen's drawer mass is. A made-up agent's error on the log scale has one
part that belongs to the scene, and one that belongs to the repeat. It may also give no answer.
"""

import argparse

import numpy as np

from refscene.scoring.means import bounded_mean, mean_of

SCENES, REPEATS, PARAMETERS = 30, 3, 3
AGENTS = {  # the scene's part, the repeat's part, and the shares of silent replies and of lost scenes
    "as good as the prior": (0.3, 0.1, 0, 0),
    "good, with 5% of replies silent": (0.05, 0.05, 0.05, 0),
    "good, but lost on 15% of scenes": (0.05, 0.01, 0, 0.15),
    "poor, with 30% of replies silent": (2, 1, 0.3, 0),
    "nearly exact": (0.002, 0, 0, 0),
}


def scene_skills(random, truth, by_scene, by_repeat, silent, lost):
    count, baseline = len(truth), np.abs(truth - np.log(1.65))
    error = np.abs(random.normal(0, by_scene, truth.shape) + random.normal(0, by_repeat, (count, REPEATS, PARAMETERS)))
    skill = (baseline - error) / (baseline + error)
    skill[(random.random((count, REPEATS)) < silent) | (random.random((count, 1)) < lost)] = -1
    return skill.mean(axis=(1, 2))


def coverage(skills, interval):
    truth = skills.mean()
    return np.mean([(found := interval(study)).low <= truth <= found.high for study in skills.reshape(-1, SCENES)])


def best_blind_skill(random, count=100_000):
    """Return the best skill of fixed guesses at the frictions of a table and a wooden cube. The larger counts."""
    ranges = np.array([[0.2, 0.6], [0.25, 0.6]])
    total = 0.0
    for side, (low, high) in enumerate(ranges):
        tuning, testing = (
            draws[draws.argmax(axis=1) == side, side] for draws in random.uniform(*ranges.T, (2, count, 2))
        )

        def skill(guess, truths, median=(low + high) / 2):
            baseline, error = np.abs(truths - median), np.abs(truths - guess)
            return np.sum((baseline - error) / (baseline + error)) / count

        total += skill(max(np.linspace(low, high, 41), key=lambda guess: skill(guess, tuning)), testing)
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    random = np.random.default_rng(2026)
    truth = np.log(random.uniform(0.8, 2.5, (parser.parse_args().trials * SCENES, 1, PARAMETERS)))
    other = scene_skills(random, truth, 0.15, 0.1, 0, 0)
    print(f"{'agent':36} skill  coverage  Student's  difference from another")
    for name, agent in AGENTS.items():
        skills = scene_skills(random, truth, *agent)
        ours, plain = coverage(skills, lambda study: bounded_mean(study, -1, 1)), coverage(skills, mean_of)
        print(f"{name:36}{skills.mean():6.2f}{ours:10.1%}{plain:11.1%}{coverage(skills - other, mean_of):12.1%}")
    print(f"The best blind skill on the larger of two frictions: {best_blind_skill(random):.2f}")


if __name__ == "__main__":
    main()
