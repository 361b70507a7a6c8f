"""An agent that trusts a handbook: python examples/agent.py EXPORT ANSWERS"""

import json
import sys
from pathlib import Path

import refscene

DENSITY = {"wood": 700, "ABS plastic": 1050, "cardboard": 300, "aluminum": 2700, "foam": 50}
TYPICAL = {"mass": 1.0, "joint_damping": 5.0, "joint_friction": 1.0, "contact_friction": 0.5, "restitution": 0.4}

export, answers = map(Path, sys.argv[1:])
answers.mkdir(exist_ok=True)
for folder in export.glob("packages/*/"):
    package = refscene.load_observation(folder)  # .text, .views and .evidence are there for a better agent
    theta = {key: TYPICAL[key.partition(".")[2]] for key in package.withheld}
    for label, told in package.manifest.objects.items():
        theta[f"{label}.mass"] = DENSITY[told["material"]] * (told["edge_cm"] / 100) ** 3
    (answers / f"{folder.name}.json").write_text(json.dumps({"theta": theta}))
