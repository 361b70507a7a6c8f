"""The safety layer, which checks every command. No harness can change its limits, and it knows of no object."""

from collections.abc import Mapping
from itertools import combinations, product

import numpy as np
from numpy.typing import ArrayLike

from refscene.agent.refusal import ToolRefusal
from refscene.agent.workcell import Workcell
from refscene.robot.clearance import box_spheres, spheres_of
from refscene.scene.values import Array

RATE_HZ = 25
STEP_RAD = 0.08
"""The most that a joint's command may change in one step."""
ARM_GAP_M, TABLE_GAP_M, CAMERA_GAP_M = 0.005, 0.001, 0.035
AXIS_DEG = 5.0
_ROUNDING = 1e-9
_SPHERES_PER_LINK = 4
_FIXED_LINKS = 2
"""How many links, from the base on, are exempt from the table clearance, since they always stand on the table."""


def require_axis(pose: Array, declared: ArrayLike) -> None:
    """Refuse a pose whose z axis, along which the fingers point, is not the axis that the planner declared."""
    axis = np.asarray(declared, dtype=float)
    if (length := np.linalg.norm(axis)) < _ROUNDING:
        raise ToolRefusal("axis_mismatch", "The declared axis is zero.")
    angle_deg = float(np.degrees(np.arccos(np.clip(pose[:3, 2] @ axis / length, -1, 1))))
    if angle_deg > AXIS_DEG:
        detail = f"By the quaternion the fingers point along {pose[:3, 2].round(3).tolist()}, {angle_deg:.1f}° from it."
        raise ToolRefusal("axis_mismatch", detail, angle_deg - AXIS_DEG, "deg")


class Guard:
    """The checks of joint commands: step size, joint limits, and clearance from the table and from the other arms."""

    def __init__(self, cell: Workcell) -> None:
        self._robot, self._cell = cell.robot, cell
        self._bases = {name: arm.base.matrix() for name, arm in cell.arms.items()}
        boxes = np.array(cell.spec.gripper_boxes_m)
        self._corners = np.array([corner for box in boxes for corner in product(*box.T)])
        self._hand, hand_radii = (np.concatenate(parts) for parts in zip(*map(box_spheres, boxes), strict=True))
        lengths = np.linalg.norm([joint.to_parent[:3, 3] for joint in self._robot.chain[1:]], axis=1)
        self._links = np.flatnonzero(lengths > 0)
        self._along = np.linspace(0, 1, _SPHERES_PER_LINK, endpoint=False)[:, None]
        self._arm_spheres = len(self._links) * _SPHERES_PER_LINK
        self._radii = np.append(np.full(self._arm_spheres, cell.spec.arm_radius_m), hand_radii)
        self._spheres = spheres_of(self._robot)
        self._radii = self._spheres.radii if self._spheres else self._radii
        self._shape_cache: dict[tuple[str, bytes], tuple[Array, Array]] = {}

    def require(self, arm: str, rows: Array, commanded: Mapping[str, Array]) -> None:
        """Refuse one arm's next joint commands, a row a step, if they break a limit while the other arms hold still."""
        steps = np.abs(np.diff(np.vstack([commanded[arm], rows]), axis=0))
        if (step := steps.max()) > STEP_RAD + _ROUNDING:
            joint = self._robot.arm[int(steps.max(axis=0).argmax())].name
            raise ToolRefusal("step_limit", f"{arm}/{joint} would jump by {step:.3f} rad.", step - STEP_RAD, "rad")
        self.require_clear(arm, rows, commanded)

    def require_clear(self, arm: str, rows: Array, commanded: Mapping[str, Array]) -> None:
        """Refuse joint vectors that break a joint limit or a clearance, however far apart the rows are."""
        beyond = np.maximum(self._robot.lower - rows, rows - self._robot.upper).max(axis=0)
        if beyond.max() > _ROUNDING:
            joint = self._robot.arm[int(beyond.argmax())].name
            raise ToolRefusal("joint_limit", f"{arm}/{joint} would pass its limit.", beyond.max(), "rad")
        (centers, heights), (centers_now, heights_now) = self._shape(arm, rows), self._cached_shape(arm, commanded[arm])
        for column, (reason, what, least) in enumerate(
            (("table_clearance", "The arm", TABLE_GAP_M), ("camera_clearance", "The wrist camera", CAMERA_GAP_M))
        ):
            if (gap := heights[:, column].min()) < min(least, heights_now[0, column]) - _ROUNDING:
                raise ToolRefusal(reason, f"{what} would come to {gap:.4f} m above the table.", least - gap, "m")
        if self._spheres and (gap := self._spheres.self_gap(rows)) < min(0, self._spheres.self_gap(commanded[arm])):
            raise ToolRefusal("self_collision", f"{arm} would meet itself.", -gap, "m")
        for other in (name for name in commanded if name != arm):
            other_centers = self._cached_shape(other, commanded[other])[0][0]
            # An arm that is already too near may always move away.
            if (gap := self._gap(centers, other_centers)) < ARM_GAP_M and gap < self._gap(
                centers_now, other_centers
            ) - _ROUNDING:
                raise ToolRefusal(
                    "arm_clearance", f"{arm} would come to {gap:.4f} m from {other}.", ARM_GAP_M - gap, "m"
                )

    def least_gap(self, joints: Mapping[str, Array]) -> float:
        """Return the smallest clearance between any two arms at these joint angles, in metres."""
        centers = [self._cached_shape(name, angles)[0] for name, angles in joints.items()]
        return min((self._gap(first, second[0]) for first, second in combinations(centers, 2)), default=np.inf)

    def spheres(self, arm: str, rows: Array) -> tuple[Array, Array]:
        """Return the centres of the spheres round an arm at each row of joint angles, and their radii."""
        return self._shape(arm, rows)[0], self._radii

    def _gap(self, centers: Array, other_centers: Array) -> float:
        squares = (
            np.square(centers).sum(-1)[..., None] + np.square(other_centers).sum(-1) - 2 * centers @ other_centers.T
        )
        return float((np.sqrt(squares.clip(0)) - self._radii[:, None] - self._radii).min())

    def _cached_shape(self, arm: str, joints: Array) -> tuple[Array, Array]:
        if (key := (arm, joints.tobytes())) not in self._shape_cache:
            self._shape(arm, joints[None])
        return self._shape_cache[key]

    def _shape(self, arm: str, rows: Array) -> tuple[Array, Array]:
        """Return, for each row, the centres of the spheres round the arm, and two heights above the table.

        The heights are those of the arm's lowest point and of its wrist camera.
        """
        frames = self._bases[arm] @ self._robot.chain_poses(rows)
        origins, axes = frames[..., :3, 3], frames[:, -1, :3, :3].mT
        starts, ends, hand = origins[:, self._links, None], origins[:, self._links + 1, None], origins[:, -1:]
        if spheres := self._spheres:
            links = spheres.centers(rows)[:, : spheres.of_arm] @ self._bases[arm][:3, :3].T + self._bases[arm][:3, 3]
            bottoms = links[..., 2] - spheres.radii[: spheres.of_arm]
            moving = bottoms[:, spheres.joints[: spheres.of_arm] >= _FIXED_LINKS].min(axis=1, initial=np.inf)
        else:
            links = (starts + self._along * (ends - starts)).reshape(len(rows), -1, 3)
            moving = links[:, _FIXED_LINKS * _SPHERES_PER_LINK :, 2].min(axis=1) - self._cell.spec.arm_radius_m
        lowest = np.minimum(moving, (self._corners @ axes + hand)[..., 2].min(axis=1))
        eye = self._cell.wrist_camera
        camera = (np.array([eye]) @ axes + hand)[:, 0, 2] if eye else np.full(len(rows), np.inf)
        found = (
            np.concatenate([links, self._hand @ axes + hand], axis=1),
            np.column_stack([lowest, camera]) - self._cell.surface.height,
        )
        if len(rows) == 1:
            if len(self._shape_cache) > 16 * len(self._bases):
                self._shape_cache.clear()
            self._shape_cache[arm, rows[0].tobytes()] = found
        return found
