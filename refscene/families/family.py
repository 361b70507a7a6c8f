"""The interface that a scene family implements. refscene supplies the pipeline, USD writer, renderer and publisher."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from refscene.checks.record import Check
from refscene.checks.rollout import Rollout
from refscene.checks.trial import Outcome, Trial
from refscene.episodes.tasks.task import Task
from refscene.errors import ConfigError
from refscene.families.rejection import Tally
from refscene.observe.probes import Pattern, Probes
from refscene.observe.public import Facts, Statement
from refscene.photo.landmarks import Match
from refscene.render.gates import ExposureLimits, Shot
from refscene.robot.model import Robot
from refscene.robot.plan import Plan
from refscene.scene.camera import Camera
from refscene.scene.quantities import (
    QuantityName,
)
from refscene.scene.schema import Scene
from refscene.scene.theta import Prior, Streams
from refscene.scene.values import Frozen, Name, Positive


@dataclass(frozen=True)
class Sample:
    """The result of `Family.sample`: a scene, its scripted motions, and what the ground truth records about the draw.

    Examples:
        ```python
        return kit.Sample(scene, plans={"pull": plan}, tally=tally, withheld={"drawer.travel": 0.4})
        ```
    """

    scene: Scene
    """The scene, with its θ."""
    plans: dict[str, Plan] = field(default_factory=dict)
    """The robots' scripted motions, by name. The family's checks get them back as `Trial.plans`."""
    tally: Tally = field(default_factory=lambda: Tally(attempts=1))
    """The attempts and rejections that drawing θ took. The default is one attempt and no rejection."""
    derived: dict[str, float] = field(default_factory=dict)
    """Named values that follow from θ, such as a density. They are recorded, and withheld from agents."""
    withheld: dict[str, float] = field(default_factory=dict)
    """Named dimensions that the text must not state, such as a drawer's travel. The leak scan looks for them.

    Physical values and the robots' poses are always withheld, and need no entry.
    """
    other_draws: dict[str, Tally] = field(default_factory=dict)
    """The tallies of whatever is drawn apart from θ, such as a room, by name."""
    notes: tuple[str, ...] = ()
    """Sentences for the user, such as what was repaired in an asset. They are printed and recorded, and not public."""


class Limits(Frozen):
    """The base class of a family's check limits, which are the config's `validation.limits`.

    Subclass it with a field for each check, name the subclass as `Family.limits_type`, and give the values in
    `validation/limits/<family>.yaml`.

    Examples:
        ```python
        class DoorLimits(kit.Limits):
            D2: kit.StopLimits
            door_px: int
        ```

        ```yaml
        exposure: {mean: [30.0, 225.0], clipped_fraction: 0.05}
        X1: {angle_rad: 0.01}
        D2: {effort: 3.0, push_s: 3.0, error: 0.005, overshoot: 0.01}
        door_px: 2000
        ```
    """

    exposure: ExposureLimits
    """The limits on the brightness of every view.

    `mean` is the allowed range of the mean grey level, from 0 to 255. `clipped_fraction` is the largest share of the
    pixels that may be burnt out.
    """
    X1: dict[str, Positive]
    """The limits of the check X1: how far the engines may differ at any step, by the name of a track.

    Each name is a key of `Outcome.tracks`, and its limit is in that track's unit. An empty mapping skips the check.
    """


class Family(Frozen):
    """The base class of a scene family, which is also the model of the `family` config group.

    The group's `_target_` names a subclass, and its other keys are the subclass's fields. A subclass must implement
    `sample`, `check`, `check_view` and `describe`. The other methods are optional.

    Examples:
        ```python
        class Door(kit.Family):
            mass: kit.PositiveRange
            limits_type = DoorLimits

            def sample(self, streams, robot, cameras):
                theta = {"door.mass": kit.draw(streams.main(), self.mass, "kg")}
                return kit.Sample(lay_out(theta, cameras))  # your own function, which builds a kit.Scene

            def check(self, trial, limits):
                with trial.load() as simulation:
                    criteria = kit.mass_acts(simulation, trial.scene, trial.scene.joint("hinge"), limits.D4)
                return kit.Outcome([kit.Check.of("D4", "the door's mass acts", *criteria)])

            def check_view(self, shot, scene, limits):
                return [kit.visibility(shot, {"door": ("door/*", limits.door_px)})]

            def describe(self, scene, robot_description):
                width = scene.body("door").shape("leaf").size[1]
                return [kit.say("A cabinet has a door that is {width} wide.", width=kit.cm(width))]
        ```

        ```yaml
        # family/door.yaml
        _target_: door.Door
        name: door
        mass: [1.5, 4.0]
        ```
    """

    name: Name
    """The family's name, which `sample` passes on as `Scene.family`."""
    partial: dict[Pattern, tuple[QuantityName, ...]] | None = None
    """The groups of θ from which the `partial` conditions disclose one value each.

    A key is a public label, in which `*` matches anything, and its value lists quantities, as in
    `hinge: [joint_damping, joint_friction]`. With None, each moving joint and each free body is one group.
    """
    probes: Probes = Probes()
    """The experiments whose motion an agent is `shown`, and the ones on which its estimate is `scored`."""
    public_geometry: bool = False
    """Whether the `-probes` packages have the scene's colliders and joints, in `geometry.json`.

    `identify` then fits the scene itself. Without them it can only fit a block on a level surface, or a joint that
    gravity does not drive, and refuses anything else.
    """
    limits_type: ClassVar[type[Limits]] = Limits
    """The subclass of `Limits` that the family's limits file is parsed into."""
    load_check: ClassVar[str] = "load"
    """The id of the check that fails when an engine cannot load the scene."""
    task_checks: ClassVar[tuple[str, ...]] = ()
    """The ids of the checks of the scripted task, and not of the physics. `validation.task=recorded` waives them."""
    seeds_look_alike: ClassVar[bool] = False
    """Whether seeds differ only in θ, and so share their images. A sweep uses this to estimate disk space."""
    seeds_share_priors: ClassVar[bool] = True
    """Whether a key of θ has the same `Parameter.prior` for every seed, unless `priors` says otherwise."""

    def prepared(self, cache: Path) -> Self:
        """Return the family as a run is to use it, for example with the hashes of the files that its config names.

        Args:
            cache: A folder in which the family may keep what is slow to compute. It may be deleted at any time.
        """
        return self

    def cameras_from(self, group: dict[str, Camera]) -> dict[str, Camera]:
        """Return the cameras that `sample` is to be given.

        Args:
            group: The cameras of the `camera` config group, which are the default.
        """
        return group

    def credits(self) -> list[str]:
        """Credit the makers of any assets in the family's scenes. Each package that has a view repeats the lines."""
        return []

    @abstractmethod
    def sample(self, streams: Streams, robot: Robot, cameras: dict[str, Camera]) -> Sample:
        """Draw θ, lay the scene out, and plan its scripted task.

        Args:
            streams: The seed's random streams, which must be the only source of randomness.
            robot: The configured robot's model, for planning. A scene without a robot ignores it.
            cameras: The cameras of the `camera` config group, by name.

        Raises:
            GateError: No draw passed the family's gates. `Tally.draw` raises this when its attempts run out.
        """

    @abstractmethod
    def check(self, trial: Trial, limits: Any) -> Outcome:
        """Prove on one engine that the saved scene behaves as θ says. This is called once for each engine.

        Args:
            trial: The scene, its plans, and the means to load it in the engine.
            limits: The family's limits, as an instance of `limits_type`.

        Returns:
            The checks, and optionally a rollout of the scripted task. The run fails if a check failed, or if none
            applied.
        """

    def check_layout(self, scene: Scene, limits: Any) -> list[Check]:
        """Check what no engine can: that fixed bodies neither pass through each other nor float. See `parts_fit`.

        This is called once, before the engines' checks.

        Args:
            scene: The scene, with its θ.
            limits: The family's limits, as an instance of `limits_type`.
        """
        return []

    def task_verdict(self, trial: Trial, start: Rollout, end: Rollout, limits: Any) -> Check | None:
        """Judge whether the scripted task reached its goal after the viewer has played it.

        Args:
            trial: The scene and its plans.
            start: A rollout whose last step is the state before the task.
            end: A rollout whose last step is the state after the task.
            limits: The family's limits, as an instance of `limits_type`.

        Returns:
            The verdict for the viewer to show. The default, None, shows no verdict.
        """
        return None

    def episode_task(self, scene: Scene, robot: Robot, plans: dict[str, Plan]) -> Task:
        """Define the task of an episode: what a policy is asked to do, its goals, and an expert that does it.

        Args:
            scene: The scene without its physical values, as `Scene.without_physics` returns it.
            robot: The configured robot's model.
            plans: The plans of `Sample.plans`, with each waypoint's `lean` removed because it follows from θ.

        Returns:
            The task. The default has no instruction, goals or expert.
        """
        return Task()

    def matched_to(self, match: Match) -> dict[str, Any]:
        """Return the family's config keys that reproduce the cabinet and the floor of a photograph.

        Args:
            match: The dimensions that were fitted to the photograph.

        Raises:
            ConfigError: The family cannot be matched to a photograph, which is the default.
        """
        raise ConfigError(f"The family {self.name} cannot be matched to a photograph.")

    @abstractmethod
    def check_view(self, shot: Shot, scene: Scene, limits: Any) -> list[Check]:
        """Check that one rendered view shows what it should, for example with `noise` and `visibility`.

        refscene itself checks each view's size and exposure.

        Args:
            shot: The view, with its camera and state.
            scene: The scene without its physical values, as `Scene.without_physics` returns it.
            limits: The family's limits, as an instance of `limits_type`.
        """

    def check_state(self, shots: Sequence[Shot], scene: Scene, limits: Any) -> list[Check]:
        """Check all the views of one state together, for example that some camera sees each object.

        Args:
            shots: The state's views, one for each rendered camera.
            scene: The scene without its physical values, as `Scene.without_physics` returns it.
            limits: The family's limits, as an instance of `limits_type`.
        """
        return []

    @abstractmethod
    def describe(self, scene: Scene, robot_description: str) -> list[Statement]:
        """Write the text that an agent is given about the scene, as a list of statements made with `say`.

        Args:
            scene: The scene without its θ, masses, friction and damping, as `Scene.without_physics` returns it.
            robot_description: A noun phrase for the robot, such as "a Franka Emika Panda arm".
        """

    def labels(self, scene: Scene) -> dict[str, str]:
        """Give public labels to the bodies, joints and materials that an agent should know by other names.

        Args:
            scene: The scene without its physical values, as `Scene.without_physics` returns it.

        Returns:
            The label of each such part by its name, as in `{"steel_cube": "object_1"}`. Other parts keep their names.
        """
        return {}

    def objects_told(self, scene: Scene) -> dict[str, Facts]:
        """List what the text says about each object that bears on θ, such as its material.

        Args:
            scene: The scene without its physical values, as `Scene.without_physics` returns it.

        Returns:
            The facts by public label, as in `{"object_1": {"material": "steel"}}`. They go into each package's
            manifest, and are passed to `priors`.
        """
        return {}

    def priors(self, objects: dict[str, Facts]) -> dict[str, Prior]:
        """Give the priors of θ for someone who has read the scene's text.

        Args:
            objects: The facts that `objects_told` returned.

        Returns:
            The priors by public key, such as `object_1.mass`. A parameter that is left out is taken to be uniform
            over its `Parameter.prior`. A scene whose θ lies outside its prior is refused, so allow for the rounding
            of the facts.
        """
        return {}
