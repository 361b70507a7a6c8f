"""The frozen model that configs and scenes are made of, and the kinds of value they hold."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Field


class Frozen(BaseModel):
    """Immutable, with no unknown keys and no NaN or infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"the range is reversed; write [{bounds[1]}, {bounds[0]}]")
    return bounds


Array = NDArray[Any]
Number = Annotated[float, Field(strict=True)]
Positive = Annotated[float, Field(strict=True, gt=0)]
NonNegative = Annotated[float, Field(strict=True, ge=0)]
Fraction = Annotated[float, Field(strict=True, ge=0, le=1)]
Duration = Annotated[float, Field(strict=True, gt=0, le=600)]
"""Simulated seconds."""
Count = Annotated[int, Field(strict=True, ge=0)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
"""Safe as a USD prim's name and as a file's."""
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]

Vec2 = tuple[Number, Number]
Vec3 = tuple[Number, Number, Number]
Size = tuple[Positive, Positive, Positive]
Color = tuple[Fraction, Fraction, Fraction]
"""Linear RGB."""
Range = Annotated[tuple[Number, Number], AfterValidator(ordered)]
PositiveRange = Annotated[tuple[Positive, Positive], AfterValidator(ordered)]
NonNegativeRange = Annotated[tuple[NonNegative, NonNegative], AfterValidator(ordered)]


def _nonzero(vector: Vec3) -> Vec3:
    if not any(vector):
        raise ValueError("a direction cannot be zero")
    return vector


Direction = Annotated[Vec3, AfterValidator(_nonzero)]


def significant(value: float, digits: int = 6) -> float:
    """Round to significant digits. Six survive the single precision of USD and PhysX."""
    return float(f"{value:.{digits}g}")


def tidy(values: Any, decimals: int = 9) -> Any:
    """A tuple of floats without the last bits, which differ between machines, and without negative zero."""
    return tuple(round(float(value), decimals) + 0.0 for value in np.ravel(values))
