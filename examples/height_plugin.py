"""A task-graph plugin from outside refscene: progress is how high object_1 has got.

refscene analyze RECORDINGS --import examples/height_plugin.py --task height
"""

import numpy as np

from refscene.taskgraph import Plugin, States, register_plugin


@register_plugin("height")
class Height(Plugin):
    corrections = ("near",)

    def states(self, trace):
        place = trace.pose("object_1")[:, :3]
        near = np.any([np.linalg.norm(arm.tcp - place, axis=1) < 0.05 for arm in trace.arms.values()], axis=0)
        falling = np.gradient(place[:, 2], trace.time_s) < -0.4
        return States(
            phase=np.where(near, "near", "away"),
            progress=np.round((place[:, 2] - place[0, 2]) / 0.05),
            adverse=np.where(falling, "fall", ""),
        )
