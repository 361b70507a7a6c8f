"""Keep the parts of recent scenes that θ does not change, so that a scene's twins need not work them out again."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from pydantic import BaseModel

Made = TypeVar("Made")

_KEPT = 64
_made: dict[Hashable, Any] = {}


def recent(make: Callable[[], Made], *depends_on: BaseModel | Hashable) -> Made:
    """Return what `make` gave for equal `depends_on`, or else call it. The caller must not change the result.

    `depends_on` must hold all that the result depends on. Unlike the arguments of `lru_cache`, it may hold models with
    dicts in them.
    """
    key = tuple(each.model_dump_json() if isinstance(each, BaseModel) else each for each in depends_on)
    _made[key] = made = _made.pop(key, None) or make()
    if len(_made) > _KEPT:
        del _made[next(iter(_made))]
    return made
