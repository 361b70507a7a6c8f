"""Read one value of an estimate, such as 0.97 or "970 g", as a number in its parameter's SI unit."""

import re
import reprlib
from functools import cache, lru_cache
from typing import Any

from refscene.errors import InputError
from refscene.scene.quantities import quantity_of

_NO_VALUE = {"", "null", "none", "~", "n/a", "unknown"}
_LONGEST = 80
_LARGEST = 1e100
"""The largest value on the absolute scale. Sums of larger errors could overflow."""
_VALUE = re.compile(
    r"(?:~|≈|about |approx\. |approximately )? *+(?P<number>[-+]?(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?+)"
    r"\s*+(?P<unit>[^\d.,].*)?",
    re.IGNORECASE,
)
_FACTOR = r"(?:[A-Za-zµ°%]++(?:\^-?[1-3]|⁻?[¹²³])?)"
_UNIT = re.compile(rf"{_FACTOR}(?: *+[/*·⋅.-]? *+(?:{_FACTOR}|\({_FACTOR}(?:[ /*·⋅]{_FACTOR})*+\)))*+")
"""The units that are passed to Pint. Pint does arithmetic too, which an answer must not be able to ask for."""
_SPELLINGS = {"Kg": "kg", "KG": "kg", "Ns": "N s", "Nm": "N m", "Nms": "N m s", "unitless": "dimensionless"}


def read_value(key: str, value: Any, unit: Any = None) -> float | None:
    """Return a parameter's value in SI units, or None if the answer leaves it open.

    Args:
        key: The parameter's key, such as `drawer.mass`.
        value: A number, or text with a number and perhaps a unit.
        unit: The unit of a value that has none of its own.

    Raises:
        InputError: The value is no finite number, has a unit of another kind, or is physically impossible.
    """
    text = str(value).strip().replace("−", "-") if isinstance(value, str | int | float | None) else "[]"
    if text.lower() in _NO_VALUE:
        return None
    if len(text) > _LONGEST or not (found := _VALUE.fullmatch(text)) or abs(float(found["number"])) == float("inf"):
        raise InputError(f"{key} is {reprlib.repr(value)}. Give a finite number such as 1.5.")
    number, quantity = float(found["number"]), quantity_of(key)
    written = (found["unit"] or str(unit or "")).strip()
    if written not in ("", "1", "-", quantity.unit, quantity.hinge_unit):
        if (factor := _factor(written[:_LONGEST], quantity.unit, quantity.hinge_unit)) is None:
            expected = "as a plain number" if quantity.unit == "1" else f"in {quantity.unit}"
            expected += f", or for a hinge in {quantity.hinge_unit}" if quantity.hinge_unit else ""
            raise InputError(f"{key} is {reprlib.repr(f'{number:g} {written}')}. Give it {expected}.")
        number = float(f"{number * factor:.15g}")  # so that 970 g is 0.97 kg to the last bit
    if number <= 0 and quantity.error_scale == "log":
        raise InputError(f"{key} is {number:g}. It must be above zero.")
    if number < 0 and quantity.component is None:
        raise InputError(f"{key} is {number:g}. It must not be negative.")
    if abs(number) > (maximum := quantity.maximum or (1e308 if quantity.error_scale == "log" else _LARGEST)):
        raise InputError(f"{key} is {number:g}. It must not be above {maximum:g}.")
    return number


def unit_in(value: Any) -> str:
    """Return the unit that is written after a value's number, or an empty string."""
    found = _VALUE.fullmatch(value.strip()[:_LONGEST]) if isinstance(value, str) else None
    return (found["unit"] or "") if found else ""


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@lru_cache(maxsize=256)
def _factor(written: str, unit: str, hinge_unit: str | None) -> float | None:
    """Return the factor from a written unit to the SI unit of the same dimension, or None if there is none."""
    import pint

    written = written[1:-1] if written.startswith("(") and written.endswith(")") else written
    if not _UNIT.fullmatch(written):
        return None
    spelt = re.sub(r"[A-Za-z]+", lambda word: _SPELLINGS.get(word[0], word[0]), written)
    spelt = re.sub(r"(?<!\^)[.⋅-]", " ", spelt)
    if unit == "1" and spelt not in ("%", "percent", "dimensionless"):  # Pint would take degrees for a pure number
        return None
    for target in filter(None, (unit, hinge_unit)):
        try:
            return float(_registry().Quantity(1.0, spelt).to("dimensionless" if target == "1" else target).magnitude)
        except (pint.PintError, ValueError, TypeError, AssertionError):
            continue
    return None
