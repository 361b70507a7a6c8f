"""An agent for `refscene evaluate --command`, which runs it in a copy of a -probes package and reads what it prints.

It fits force = mass · acceleration + damping · speed + friction to the drawer's motion. Integrated twice from rest,
that equation is linear in the three unknowns, and needs no derivative of the noisy positions.
"""

import json

import numpy as np

time, force, position = np.loadtxt("probes/drawer_slide-kick.csv", delimiter=",", skiprows=1).T
moving = slice(0, np.argmax(position > 0.9 * position.max()))


def integral(values):
    return np.concatenate([[0], np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(time))])


impulse = np.concatenate([[0], np.cumsum(force[:-1] * np.diff(time))])
terms = np.column_stack([position, integral(position), time**2 / 2])
mass, damping, friction = np.linalg.lstsq(terms[moving], integral(impulse)[moving])[0]
theta = {"drawer.mass": mass, "drawer_slide.joint_damping": damping, "drawer_slide.joint_friction": friction}
intervals = {key: [0.95 * value, 1.05 * value] for key, value in theta.items()}
print(json.dumps({"theta": theta, "intervals": intervals}))
