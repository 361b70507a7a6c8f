"""Let a remote policy command the arms, through the safety layer."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from refscene.agent.camera_feed import CameraFeed
from refscene.agent.driver import Driver, Steps
from refscene.agent.harness import Remote
from refscene.agent.refusal import ToolRefusal
from refscene.agent.safety import STEP_RAD
from refscene.episodes.policies.openpi_client import Client, ServerError, padded
from refscene.errors import InfrastructureError
from refscene.scene.pose import quaternion, turn_deg
from refscene.scene.values import Array


class Delegation:
    """The loop that asks a remote policy for chunks of actions and sends them to the driver."""

    def __init__(self, remote: Remote, client: Client, driver: Driver, feed: CameraFeed, usage: Counter[str]) -> None:
        self._remote, self._client, self._driver, self._feed, self._usage = remote, client, driver, feed, usage

    def run(self, instruction: str, actions: int, hold_arm: str | None = None) -> Steps[dict[str, Any]]:
        """Let the policy take up to `actions` actions. A refusal stops it, and the rest of its chunk is dropped."""
        driver, done = self._driver, 0
        held = None if hold_arm is None else (driver.arm(hold_arm), driver.tcp(hold_arm), driver.grippers[hold_arm])
        try:
            while done < actions:
                rows = yield from self._chunk(instruction, min(self._remote.executed, actions - done))
                for rows_left, row in zip(reversed(range(len(rows))), rows, strict=True):
                    joints, grippers = self._limited(row)
                    if held:
                        self._require_held(*held, joints, grippers)
                    for cameras in driver.send(joints, grippers, () if rows_left else self._feed.cameras):
                        done += 1
                        self._usage["delegated_actions"] += 1
                        yield cameras
        except ToolRefusal as refusal:
            return refusal.result() | {"actions": done}
        return {"ok": True, "actions": done}

    def warm_up(self, instruction: str, sensors: Mapping[str, Mapping[str, Any]]) -> None:
        """Make the policy's first inference from an episode's first pictures, and drop the actions."""
        pictures = {camera: sensors[camera]["rgb"] for camera in self._feed.cameras}
        history = [*pictures.values()][: min(1, self._remote.history_frames)]
        request = self._request(instruction, pictures, history)
        self._client.warm_up(request, len(request[self._remote.state_key]), 0, self._remote.chunk)
        self._client.connect()  # a server may keep state for each connection

    def _chunk(self, instruction: str, used: int) -> Steps[Array]:
        """Send the current observation to the policy, and return the first `used` actions of its chunk."""
        feed = self._feed
        pictures = yield from feed.look(feed.cameras)
        history = [picture.rgb for picture in feed.remote_history]
        request = self._request(instruction, {picture.camera: picture.rgb for picture in pictures}, history)
        self._usage["remote_requests"] += 1
        try:
            return self._client.infer(request, len(request[self._remote.state_key]), used, self._remote.chunk)
        except ServerError as error:
            raise InfrastructureError(str(error)) from error

    def _request(self, instruction: str, pictures: dict[str, Array], history: list[Array]) -> dict[str, Any]:
        driver, remote = self._driver, self._remote
        state = [[*driver.angles(a), self._converted(driver.opening_m(a) / driver.widest_m)] for a in driver.joints]
        cameras = {f"observation/{camera}": camera for camera in pictures} if remote.images is None else remote.images
        return {
            **{key: self._resized(pictures[camera]) for key, camera in cameras.items()},
            remote.state_key: np.concatenate(state).astype(np.float32),
            "prompt": instruction,
            **({remote.history_key: np.stack(list(map(self._resized, history)))} if history else {}),
        }

    def _converted(self, gripper: float) -> float:
        """Clip a gripper's value, and convert it between the policy's convention and refscene's, either way."""
        gripper = float(np.clip(gripper, 0, 1))
        return gripper if self._remote.gripper_at_one == "open" else 1 - gripper

    def _resized(self, rgb: Array) -> Array:
        if self._remote.image_fit == "pad":
            return padded(rgb, self._remote.image_size)
        return np.asarray(Image.fromarray(rgb).resize(self._remote.image_size, Image.Resampling.BILINEAR))

    def _limited(self, row: Array) -> tuple[dict[str, Array], dict[str, float]]:
        """Split an action into joint and gripper commands, each clipped to what the safety layer allows in a step.

        A step that is too long is shortened rather than refused, because a learned policy cannot read a refusal.
        """
        joints, grippers = {}, {}
        for (arm, last), command in zip(
            self._driver.joints.items(), np.split(row, len(self._driver.joints)), strict=True
        ):
            self._usage["shortened_steps"] += bool(np.abs(command[:-1] - last).max() > STEP_RAD)
            joints[arm], grippers[arm] = (
                command[:-1].clip(last - STEP_RAD, last + STEP_RAD),
                self._converted(command[-1]),
            )
        return joints, grippers

    def _require_held(
        self, arm: str, pose: Array, gripper: float, joints: dict[str, Array], grippers: dict[str, float]
    ) -> None:
        """Refuse an action if the arm that must hold still has left, or would leave, its `pose` or its `gripper`."""
        remote, poses = self._remote, (self._driver.tcp(arm), self._driver.tcp(arm, joints[arm]))
        moved = max(float(np.linalg.norm(now[:3, 3] - pose[:3, 3])) for now in poses)
        turned = max(float(turn_deg(quaternion(now), quaternion(pose))) for now in poses)
        for reason, change, most, unit in (
            ("hold_position", moved, remote.hold_m, "m"),
            ("hold_rotation", turned, remote.hold_deg, "deg"),
            ("hold_gripper", abs(grippers[arm] - gripper), remote.hold_gripper, ""),
        ):
            if change > most:
                raise ToolRefusal(reason, f"{arm} was to hold still.", change - most, unit)
