"""Train a small network to grip a fragile box of unknown weight, with and without a sense of touch.

python examples/learn_to_grip.py

The arm's motion is scripted, and the network chooses the grip force at each step. It learns by DAgger from a teacher
that is told θ, and is then tested on scenes and twins that it has never met. It needs scikit-learn.
"""

import argparse
import time
import warnings

import gymnasium
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from refscene.episodes.tasks.intervals import wilson

HZ, GRIP_S, END_S = 40, 2.6, 7.0
LIGHTEST_N = 0.9


def make_envs(seeds, count):
    return gymnasium.make_vec(
        "refscene.gym:refscene/adaptive-v0",
        num_envs=count,
        overrides=["family.task=gentle_lift"],
        seeds=seeds,
        twins=True,
        actions="ee_pose",
        grip_force=True,
        observe_objects=True,
        observe_touch=True,
        theta_in_info=True,
    )


def features(observation, first, time_s, touch):
    """What the network sees: the time, the heights of the hand and the box, and with touch the load and the grip."""
    box_z = first["box_position"][:, 2]
    heights = [observation[name][:, 2] - box_z for name in ("robot_ee_pose", "box_position")]
    felt = [observation["robot_wrist_wrench"][:, 2], observation["robot_grip_force"][:, 0]] if touch else []
    return np.column_stack([np.full(len(box_z), time_s), *np.arcsinh(np.multiply(heights, 1e3)), *np.arcsinh(felt)])


def teacher(observation, theta):
    """Grip with 1.5 times what the load needs at the true friction, and for the whole weight once the box is up."""
    load = np.minimum(observation["robot_wrist_wrench"][:, 2], 9.81 * theta["box.mass"])
    return np.maximum(LIGHTEST_N, 1.5 * load / (2 * theta["box.contact_friction"]))


def scripted(first, time_s, forces):
    """Come down on the box, close on it, and rise faster and faster. Return rows of a pose, an opening and a force."""
    rise = 0.07 if time_s < 1.4 else min(0.09, 0.0005 * np.expm1(max(time_s - GRIP_S - 0.3, 0) / 0.55))
    opening, (w, _, _, z) = 1.0 if time_s < 2.3 else 0.575 if time_s < GRIP_S else 0.0, first["box_rotation"].T
    return np.column_stack([first["box_position"] + (0, 0, rise), 0 * w, w, z, 0 * w, opening + 0 * w, forces])


def play(envs, network, touch, seed):
    """Play one episode in each environment, by the network or else the teacher. Return successes and lessons."""
    observation, info = envs.reset(seed=seed)
    first, theta, bounds = observation, info["theta"], np.array(envs.get_attr("action_bounds"))
    succeeded, inputs, labels = np.zeros(envs.num_envs, bool), [], []
    for time_s in np.arange(0, END_S, 1 / HZ):
        seen, forces = features(observation, first, time_s, touch), teacher(observation, theta)
        if time_s >= GRIP_S:
            inputs.append(seen[~succeeded])
            labels.append(np.log(forces[~succeeded]))
            forces = np.exp(network.predict(seen)) if network else forces
        actions = 2 * (scripted(first, time_s, forces) - bounds[:, 0]) / (bounds[:, 1] - bounds[:, 0]) - 1
        observation, _, terminated, _, _ = envs.step(actions.clip(-1, 1))
        succeeded |= terminated  # such an environment begins again, and is then ignored
    return succeeded, np.vstack(inputs), np.concatenate(labels)


def train(envs, touch, rounds):
    network, inputs, labels = None, [], []
    for number in range(rounds):
        _, seen, taught = play(envs, network, touch, seed=1000 * number)
        inputs.append(seen)
        labels.append(taught)
        network = make_pipeline(
            StandardScaler(), MLPRegressor(hidden_layer_sizes=(32, 32), early_stopping=True, random_state=0)
        )
        network.fit(np.vstack(inputs), np.concatenate(labels))
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=3, help="of DAgger, each with one episode in each environment")
    parser.add_argument("--tests", type=int, default=4, help="how many episodes each environment is tested for")
    options, began = parser.parse_args(), time.monotonic()
    warnings.simplefilter("ignore", ConvergenceWarning)  # each fit stops after 200 epochs
    training, testing = make_envs(range(4), options.envs), make_envs(range(100, 104), options.envs)
    for touch in (False, True):
        network = train(training, touch, options.rounds)
        won = np.concatenate([play(testing, network, touch, 10**6 + 1000 * n)[0] for n in range(options.tests)])
        low, high = wilson(won.mean(), len(won))
        print(f"{'With' if touch else 'Without'} touch: {won.sum()} of {len(won)} succeed ({low:.0%} to {high:.0%}).")
    training.close()
    testing.close()
    print(f"That took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    main()
