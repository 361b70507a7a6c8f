"""The varied kitchen: each seed draws a kitchen's config, and the kitchen's own code does the rest."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import ValidationError, model_validator

from refscene.errors import unknown
from refscene.families.family import Sample
from refscene.families.kitchen import Kitchen
from refscene.families.kitchen.config import Cabinet
from refscene.families.kitchen_varied import decor, framing
from refscene.families.kitchen_varied.config import Variation
from refscene.families.rejection import Refusal, Tally
from refscene.robot.model import Robot
from refscene.scene.camera import Camera
from refscene.scene.theta import Parameter, Streams, uniform

_PARTS = ("island", "drawer", "handle")
_FRAMINGS = 10
"""How many camera placements are tried on one layout before it is given up. Planning costs far more than framing."""


class VariedKitchen(Kitchen):
    """A kitchen whose dimensions, finishes, room, lights and cameras are drawn from the ranges in `vary`."""

    vary: Variation

    seeds_look_alike = False

    @model_validator(mode="after")
    def _sizes_exist(self) -> Self:
        for part in _PARTS:
            known = type(getattr(self, part)).model_fields
            for name in getattr(self.vary.sizes, part).keys() - known.keys():
                raise ValueError(f"vary.sizes.{part}: " + unknown("size", name, known).rstrip("."))
        return self

    def sample(self, streams: Streams, robot: Robot, cameras: dict[str, Camera]) -> Sample:
        """Draw θ once, and layouts until one passes. No gate looks at θ, so rejection does not bias it."""
        theta, tally = self.draw_theta(streams.main(), robot), Tally()
        attempt = partial(
            self._attempt, streams, streams.named("layout"), streams.named("cameras"), theta, robot, cameras
        )
        mend = "Narrow the ranges under family.vary, or raise family.vary.attempts."
        return replace(tally.draw(attempt, self.vary.attempts, "No kitchen passed", mend), tally=tally)

    def _attempt(
        self,
        streams: Streams,
        layouts: np.random.Generator,
        views: np.random.Generator,
        theta: dict[str, Parameter],
        robot: Robot,
        rig: dict[str, Camera],
    ) -> Sample:
        try:
            sample = self._draw_kitchen(streams, layouts).sample_with(theta, robot, rig)
        except ValidationError as error:
            raise Refusal(f"fit ({error.errors()[0]['msg'].removeprefix('Value error, ')})") from error
        except Refusal as refusal:
            raise Refusal(f"plan_{refusal.gate.lower().replace(' ', '_')}") from refusal
        for remaining in reversed(range(_FRAMINGS)):
            cameras = framing.follow(views, rig, sample.scene, robot, self.vary.framing)
            scene = sample.scene.model_copy(update={"cameras": cameras})
            try:
                framing.require_sight(scene, robot, sample.plans["pull"], self.vary.framing)
                break
            except Refusal:
                if not remaining:
                    raise
        return replace(sample, scene=scene)

    def _draw_kitchen(self, streams: Streams, random: np.random.Generator) -> Kitchen:
        vary, keys = self.vary, {name: value for name, value in self if name != "vary"}
        parts: dict[str, dict[str, Any]] = {
            part: dict(keys[part])
            | {name: round(uniform(random, b), 4) for name, b in getattr(vary.sizes, part).items()}
            for part in _PARTS
        }
        if "height" not in vary.sizes.drawer:
            parts["drawer"]["height"] = round(
                parts["island"]["opening"] - uniform(random, vary.sizes.box_below_opening), 4
            )
        x, y, yaw_deg = (round(uniform(random, bounds), 4) for _, bounds in vary.robot)
        return Kitchen.model_validate(
            keys
            | parts
            | decor.draw_room(streams.named("room"), vary.surroundings, Cabinet(**parts["island"]))
            | {
                "robot": dict(self.robot) | {"position": (x, y), "yaw_deg": yaw_deg},
                "appearances": self.appearances | decor.draw_finishes(streams.named("finishes"), vary.palette),
                "lights": decor.draw_lights(streams.named("lights"), vary.lighting, self.lights),
            }
        )
