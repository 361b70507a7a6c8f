"""The agent's camera pictures: those of the current step, and a bounded history."""

from collections import deque
from collections.abc import Collection, Mapping
from typing import Any

from refscene.agent.driver import Driver, Steps
from refscene.agent.harness import Harness
from refscene.agent.refusal import ToolRefusal
from refscene.agent.vision import Picture
from refscene.errors import unknown


class CameraFeed:
    """The current pictures of a harness's cameras, and the histories kept for its planner and its remote policy."""

    def __init__(self, harness: Harness, driver: Driver) -> None:
        self._harness, self._driver, remote = harness, driver, harness.remote
        self.cameras = list(harness.cameras)
        self.now: dict[str, Picture] = {}
        self.history = deque[list[Picture]](
            maxlen=harness.history_kept if harness.planner and harness.planner.sees else 0
        )
        self.remote_history = deque[Picture](maxlen=remote.history_frames if remote else 0)

    def due(self) -> set[str]:
        """Return the cameras that must be rendered at this step for the histories."""
        if self._planner_history_is_due():
            return set(self.cameras)
        return set(self.cameras[:1]) if self._remote_history_is_due() else set()

    def _planner_history_is_due(self) -> bool:
        return bool(self.history.maxlen) and not self._driver.steps % self._harness.history_every

    def _remote_history_is_due(self) -> bool:
        remote = self._harness.remote
        return bool(remote and remote.history_frames and not self._driver.steps % remote.history_every)

    def take(self, time_s: float, sensors: Mapping[str, Mapping[str, Any]]) -> None:
        """Store this step's pictures from the sensor observations, and add them to each history that is due."""
        self.now = {
            name: Picture(
                name, time_s, data["rgb"], data["intrinsic_matrix"], data["extrinsic_matrix"], data.get("depth")
            )
            for name in self.cameras
            if (data := sensors[name])
        }
        if self._planner_history_is_due():
            self.history.append(list(self.now.values()))
        if self._remote_history_is_due():
            self.remote_history.append(self.now[self.cameras[0]])

    def look(self, cameras: Collection[str]) -> Steps[list[Picture]]:
        """Return the cameras' current pictures. If some were not rendered for this step, hold still for one more."""
        for name in cameras:
            if name not in self.cameras:
                raise ToolRefusal("unknown_camera", unknown("camera", name, self.cameras))
        if not self.now.keys() >= set(cameras):
            yield from self._driver.hold(cameras)
        return [self.now[name] for name in cameras]

    def shown(self) -> list[Picture]:
        """Pick the first camera's earlier pictures to show the planner, spread evenly over the history."""
        earlier = [pictures[0] for pictures in self.history if pictures[0] is not self.now.get(self.cameras[0])]
        count = min(self._harness.history_shown, len(earlier))
        return [earlier[index * len(earlier) // count] for index in range(count)]
