"""The kinds of object that refscene generates. Their shapes vary with the random stream."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator

from refscene.errors import unknown
from refscene.objects.thing import Thing


class Kind(NamedTuple):
    """One kind of generated object."""

    words: str
    """How a scene's text speaks of it."""
    materials: tuple[str, ...]
    """The materials that it is made of, unless a family names others."""
    is_furniture: bool = False
    """Whether it is fixed in place and has a front, which is towards its own −y."""


KINDS = {
    "mug": Kind("a mug", ("ceramic", "plastic", "steel")),
    "bowl": Kind("a bowl", ("ceramic", "wood", "steel", "plastic")),
    "plate": Kind("a plate", ("ceramic", "plastic")),
    "pan": Kind("a pan", ("steel",)),
    "bottle": Kind("a closed bottle", ("plastic", "steel", "ceramic")),
    "can": Kind("a closed can", ("steel",)),
    "carton": Kind("a closed carton", ("cardboard",)),
    "ball": Kind("a ball", ("rubber", "foam", "wood", "steel", "plastic")),
    "block": Kind("a block", ("wood", "steel", "foam", "rubber")),
    "sponge": Kind("a sponge", ("foam",)),
    "puck": Kind("a puck", ("rubber",)),
    "board": Kind("a cutting board", ("wood", "plastic")),
    "hammer": Kind("a hammer", ("steel",)),
    "lidded_box": Kind("a box with a hinged lid", ("wood", "plastic"), is_furniture=True),
    "cupboard": Kind("a small cupboard with a sprung door", ("wood",), is_furniture=True),
    "chest": Kind("a small chest of drawers", ("wood", "plastic"), is_furniture=True),
    "table": Kind("a table", ("laminate",), is_furniture=True),
    "counter": Kind("a counter", ("stone",), is_furniture=True),
}


def generate(kind: str, random: np.random.Generator, material: str) -> Thing:
    """Draw the shape of one object. The material only chooses such things as the thickness of a wall."""
    from refscene.objects import furniture, loose  # here, so that only a run that samples loads the mesh library

    return getattr(furniture if KINDS[kind].is_furniture else loose, kind)(random, material)


def _known(name: str) -> str:
    if name not in KINDS:
        raise ValueError(unknown("kind of object", name, KINDS).rstrip("."))
    return name


KindName = Annotated[str, AfterValidator(_known)]
"""The type of a config field that names a kind of generated object."""
