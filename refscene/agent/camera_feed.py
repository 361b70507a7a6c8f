"""The agent's pictures: those of now, and a bounded history."""

from collections import deque
from collections.abc import Collection, Mapping
from typing import Any

from refscene.agent.driver import Driver, Steps
from refscene.agent.harness import Harness
from refscene.agent.refusal import ToolRefusal
from refscene.agent.vision import Picture
from refscene.errors import unknown


class CameraFeed:
    def __init__(self, harness: Harness, driver: Driver) -> None:
        self._harness, self._driver, remote = harness, driver, harness.remote
        self.cameras = list(harness.cameras)
        self.now: dict[str, Picture] = {}
        self.history = deque[list[Picture]](
            maxlen=harness.history_kept if harness.planner and harness.planner.sees else 0
        )
        self.remote_history = deque[Picture](maxlen=remote.history_frames if remote else 0)

    def due(self) -> set[str]:
        """The cameras that the histories need at this step."""
        return {*self.cameras * self._for_planner(), *self.cameras[:1] * self._for_remote()}

    def _for_planner(self) -> bool:
        return bool(self.history.maxlen) and not self._driver.steps % self._harness.history_every

    def _for_remote(self) -> bool:
        remote = self._harness.remote
        return bool(remote and remote.history_frames and not self._driver.steps % remote.history_every)

    def take(self, time_s: float, sensors: Mapping[str, Mapping[str, Any]]) -> None:
        self.now = {
            name: Picture(name, time_s, own["rgb"], own["intrinsic_matrix"], own["extrinsic_matrix"], own.get("depth"))
            for name in self.cameras
            if (own := sensors[name])
        }
        if self._for_planner():
            self.history.append(list(self.now.values()))
        if self._for_remote():
            self.remote_history.append(self.now[self.cameras[0]])

    def look(self, cameras: Collection[str]) -> Steps[list[Picture]]:
        """If they were not drawn for this step, the arms hold still for one more."""
        for name in cameras:
            if name not in self.cameras:
                raise ToolRefusal("unknown_camera", unknown("camera", name, self.cameras))
        if not self.now.keys() >= set(cameras):
            yield from self._driver.hold(cameras)
        return [self.now[name] for name in cameras]

    def shown(self) -> list[Picture]:
        """Of the first camera, spread over the history."""
        earlier = [own[0] for own in self.history if own[0] is not self.now.get(self.cameras[0])]
        count = min(self._harness.history_shown, len(earlier))
        return [earlier[index * len(earlier) // count] for index in range(count)]
