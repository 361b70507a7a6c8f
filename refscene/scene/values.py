"""The frozen model that configs and scenes are made of, and the kinds of value they hold."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field


class Frozen(BaseModel):
    """The base class of configs and scenes: an immutable pydantic model that refuses unknown keys, NaN and infinity.

    Subclass it for a nested section of a family's config or limits.

    Examples:
        >>> from refscene import kit
        >>> class Handle(kit.Frozen):
        ...     length: kit.Positive
        ...     mass: kit.PositiveRange
        >>> Handle(length=0.16, mass=[0.05, 0.1])
        Handle(length=0.16, mass=(0.05, 0.1))
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    """Return a range unchanged, or raise a `ValueError` if its ends are reversed."""
    if bounds[0] > bounds[1]:
        raise ValueError(f"the range is reversed; write [{bounds[1]}, {bounds[0]}]")
    return bounds


Array = NDArray[Any]
Number = Annotated[float, Field(strict=True)]
Positive = Annotated[float, Field(strict=True, gt=0)]
"""The type of a field that holds a number above zero."""
NonNegative = Annotated[float, Field(strict=True, ge=0)]
"""The type of a field that holds a number that is zero or more."""
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Duration = Annotated[float, Field(strict=True, gt=0, le=600)]
"""A length of simulated time, in seconds."""
Count = Annotated[int, Field(strict=True, ge=0)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
"""A name that is safe for both a USD prim and a file."""
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

Vec2 = tuple[Number, Number]
Vec3 = tuple[Number, Number, Number]
Size = tuple[Positive, Positive, Positive]
Color = tuple[Fraction, Fraction, Fraction]
"""A colour as linear RGB, with each channel from 0 to 1."""
Range = Annotated[tuple[Number, Number], AfterValidator(ordered)]
"""The type of a field that holds an interval `[low, high]`, where `low` ≤ `high`."""
PositiveRange = Annotated[tuple[Positive, Positive], AfterValidator(ordered)]
"""The type of a field that holds an interval `[low, high]`, where 0 < `low` ≤ `high`."""
NonNegativeRange = Annotated[tuple[NonNegative, NonNegative], AfterValidator(ordered)]


def _nonzero(vector: Vec3) -> Vec3:
    if not any(vector):
        raise ValueError("a direction cannot be zero")
    return vector


Direction = Annotated[Vec3, AfterValidator(_nonzero)]


def significant(value: float, digits: int = 6) -> float:
    """Round to significant digits. Six digits survive the single precision of USD and PhysX."""
    return float(f"{value:.{digits}g}")


def tidy(values: Any, decimals: int = 9) -> Any:
    """Flatten to a tuple of floats, dropping negative zero and the last digits, which differ between machines."""
    return tuple(round(float(value), decimals) + 0.0 for value in np.ravel(values))
