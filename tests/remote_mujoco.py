"""The Isaac worker's protocol with MuJoCo behind it. `STEPS FAULT` asks for a fault after so many steps."""

import itertools
import os
import sys
import time
from importlib import metadata

from refscene.engines.registry import open_engine
from refscene.isaac.worker.serving import SimulationHost, serve

FAULTS = {"abort": os.abort, "raise": lambda: 1 / 0, "hang": lambda: time.sleep(600)}
steps = itertools.count()


def load(usd):
    simulation = open_engine("mujoco").load(usd)
    step = simulation.step
    print("An engine prints too.")
    if sys.argv[1:]:
        simulation.step = lambda: step() if next(steps) < int(sys.argv[1]) else FAULTS[sys.argv[2]]()
    return simulation


sys.exit(serve(lambda: metadata.version("mujoco"), lambda: SimulationHost(load)))
