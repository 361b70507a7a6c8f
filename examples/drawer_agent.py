"""An agent for `refscene evaluate --command`, which runs it in a copy of a -probes package and reads what it prints.

It fits force = mass · acceleration + damping · speed + friction to the drawer's motion under a kick and a steady pull.
Integrated twice from rest, that equation is linear in the three unknowns, and needs no derivative of noisy positions.
"""

import json

import numpy as np


def equations(name):
    time, force, position = np.loadtxt(f"probes/drawer_slide-{name}.csv", delimiter=",", skiprows=1).T
    step = time[1]
    impulse = step * (np.cumsum(force) - force)
    area, pushed = (step * (np.cumsum(values) - values / 2) for values in (position, impulse))
    moving = np.argmax(position > 0.9 * position.max())  # once the drawer has stopped, friction no longer acts in full
    return np.column_stack([position, area, time**2 / 2, pushed])[:moving]


rows = np.vstack([equations("kick"), equations("steady")])
mass, damping, friction = np.linalg.lstsq(rows[:, :3], rows[:, 3])[0]
theta = {"drawer.mass": mass, "drawer_slide.joint_damping": damping, "drawer_slide.joint_friction": friction}
intervals = {key: [0.95 * value, 1.05 * value] for key, value in theta.items()}
print(json.dumps({"theta": theta, "intervals": intervals}))
