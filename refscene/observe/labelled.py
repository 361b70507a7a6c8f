"""A scene in an agent's terms: θ under public labels, what a condition discloses, and the probes that apply."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np

from refscene.errors import ConfigError
from refscene.observe.auto_probes import expand
from refscene.observe.probes import DropProbe, Probe, ProbeConfig, SlideProbe, subjects_of
from refscene.scene.linkage import frame_of, free_bodies
from refscene.scene.parts import bounds, is_ground
from refscene.scene.schema import Body, Joint, Scene
from refscene.scene.sight import first_below
from refscene.scene.support import spot_below
from refscene.scene.theta import Parameter, Prior
from refscene.scene.values import significant

_DROP_M = 0.02
"""How far a probe's subject may fall onto its surface, and still be at rest when the probe begins."""
_LEVEL = 1e-3
"""The slope in radians below which a surface or a slide is level, and a hinge upright."""


@dataclass(frozen=True)
class LabelledScene:
    """A scene with the public labels under which an agent knows its parts."""

    scene: Scene
    labels: Mapping[str, str]
    """The public label of each body, joint or material that has one other than its name."""

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def key(self, key: str) -> str:
        """Translate a key of θ to its public key, whose owner is a label."""
        owner, _, quantity = key.partition(".")
        return f"{self.label(owner)}.{quantity}"

    @cached_property
    def names(self) -> dict[str, str]:
        """The name in the scene that each label stands for."""
        return {label: name for name, label in self.labels.items()}

    @cached_property
    def theta(self) -> dict[str, Parameter]:
        """The scene's θ, by public key."""
        theta = {self.key(key): parameter for key, parameter in self.scene.theta.items()}
        if len(theta) != len(self.scene.theta) or len(self.names) != len(self.labels):
            raise ConfigError("The family gives two parts of a scene one public label.")
        return theta

    @cached_property
    def joints(self) -> dict[str, Joint]:
        """The joints that can move, by label."""
        return {self.label(joint.name): joint for joint in self.scene.joints if joint.kind != "fixed"}

    @cached_property
    def free_bodies(self) -> list[str]:
        """The labels of the bodies that have a mass and that no joint holds."""
        return [self.label(body.name) for body in free_bodies(self.scene)]

    @cached_property
    def solids(self) -> list[str]:
        """The labels of the bodies that collide, except the ground."""
        return [self.label(body.name) for body in self.scene.bodies if body.colliders and not is_ground(body)]

    @property
    def priors(self) -> dict[str, Prior]:
        """A uniform prior over each parameter's range, by public key."""
        return {key: Prior.uniform(*parameter.prior) for key, parameter in self.theta.items()}

    def require_within(self, priors: Mapping[str, Prior]) -> None:
        """Refuse a θ that lies outside its prior. `priors` holds the ones that the family gives, by public key."""
        for key, prior in (self.priors | dict(priors)).items():
            if key in self.theta and not significant(prior.low) <= significant(self.theta[key].value) <= significant(
                prior.high
            ):
                raise ConfigError(
                    f"The true {key}, {self.theta[key].value:g}, lies outside its prior of {prior.low:g} to "
                    f"{prior.high:g}. A family's priors must hold the truth, however its text rounds what it states."
                )

    def groups(self, table: Mapping[str, tuple[str, ...]] | None) -> list[list[str]]:
        """List the groups of public keys, of each of which a `partial` condition discloses one.

        `table` is the config's `family.partial`. If it is None, each joint and each free body is a group.
        """
        if table is None:
            owners = (*self.joints, *self.free_bodies)
            return list(filter(None, ([key for key in self.theta if key.startswith(f"{o}.")] for o in owners)))
        groups, owners = [], tuple(dict.fromkeys(key.partition(".")[0] for key in self.theta))
        for pattern, quantities in table.items():
            found = [[f"{owner}.{q}" for q in quantities] for owner in owners if fnmatchcase(owner, pattern)]
            if not (found and quantities and all(key in self.theta for group in found for key in group)):
                raise ConfigError(f"family.partial.{pattern} must list some of θ, which is: {', '.join(self.theta)}.")
            groups += found
        return groups

    def partial(self, table: Mapping[str, tuple[str, ...]] | None, random: np.random.Generator) -> list[str]:
        """Draw the keys that a `partial` condition discloses: one from each group."""
        return [group[random.integers(len(group))] for group in self.groups(table)]

    def probes(self, probes: Mapping[str, ProbeConfig]) -> dict[str, Probe]:
        """Expand the probes for each matching subject, as `<label>-<probe>`. Refuse any that cannot happen as said."""
        found: dict[str, Probe] = {}
        for name, given in probes.items():
            for label in subjects_of(name, given, self.joints, self.free_bodies):
                if given.kind == "auto":
                    own, prefix = expand(given, self.scene, self.names.get(label, label), self.label), f"{name}_"
                    found |= {f"{label}-{prefix.removeprefix('auto_')}{key}": each for key, each in own.items()}
                else:
                    found[f"{label}-{name}"] = given.model_copy(update={"subject": label})
        for name, probe in found.items():
            if probe.kind == "joint" and probe.reach >= self.joints[probe.subject].limits[1]:
                raise ConfigError(
                    f"The probe {name} would run into the joint's stop, and give its travel away. "
                    "Lower its reach, under family.probes."
                )
            if isinstance(probe, SlideProbe | DropProbe):
                self._require_support(name, probe)
        return found

    def is_level(self, probe: Probe) -> bool:
        """Return whether a probe's surface is level, or whether gravity does not drive its joint."""
        if probe.kind == "joint":
            joint = self.joints[probe.subject]
            upward = abs(frame_of(self.scene, joint)[2, "XYZ".index(joint.axis)])
            return bool(upward < _LEVEL if joint.kind == "prismatic" else upward > np.cos(_LEVEL))
        if probe.kind == "toss":
            return True
        middle = bounds(self.scene.body(self.names.get(probe.subject, probe.subject))).mean(axis=0)
        spot = spot_below(self._fixtures, (*probe.start, middle[2] - probe.lowered))
        return spot is None or bool(spot.normal[2] > np.cos(_LEVEL))

    @cached_property
    def _fixtures(self) -> list[Body]:
        return [body for body in self.scene.bodies if self.label(body.name) not in self.free_bodies]

    def _require_support(self, name: str, probe: SlideProbe | DropProbe) -> None:
        """Refuse a probe whose subject, moved to the start at its own height, would not rest on the stated surface."""
        subject = self.scene.body(self.names.get(probe.subject, probe.subject))
        middle = bounds(subject).mean(axis=0)
        under, height = first_below(self._fixtures, (*probe.start, middle[2] - probe.lowered))
        own_support, own_height = first_below(self._fixtures, tuple(middle))
        low = own_height if own_support else bounds(subject)[0, 2]  # a subject that floats is for the checks to refuse
        low -= max(probe.lowered, 0.0)
        rests_on = (
            [self.label(under[0].name), self.label(str(under[1].material))] if under and height > low - _DROP_M else []
        )
        if probe.surface not in rests_on:
            found = f"it would rest on '{rests_on[0]}'" if rests_on else "there is nothing under it"
            raise ConfigError(
                f"The probe {name} says that {probe.subject} is set down on '{probe.surface}', but at its start "
                f"{list(probe.start)} {found}. A probe keeps its subject at the height that it has in the scene. "
                "Change the probe's surface or its start, under family.probes."
            )
