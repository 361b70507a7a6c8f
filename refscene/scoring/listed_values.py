"""Read the values that a reply lists without JSON, as in `- **drawer.mass**: 1.2 kg`, or in a table's rows."""

import re
from collections.abc import Collection

from refscene.errors import InputError
from refscene.scene.quantities import quantity_of
from refscene.scoring.units import read_value, unit_in

_MARKUP = str.maketrans("", "", "*`$\"'\\")
_REMARK = re.compile(r"([^(\[]++)(?:\([^()]*+\)|\[[^\[\]]*+\])")


def listed_values(text: str, keys: Collection[str]) -> dict[str, str]:
    """Return the rest of the last line that gives each key a usable value, or else of the last that gives it a number.

    The whole rest of the line must be the value, so that no number is ever picked out of a sum or an interval.
    """
    line = re.compile(rf"(?<![\w.])({'|'.join(map(re.escape, keys))})[*`$\"' ]*+[:=≈|](.{{0,200}})")
    usable, others = {}, {}
    for key, rest in line.findall(text) if keys else ():
        plain = re.sub(r"\*\*|(?<![\w)])\*|\*(?![\w(])", "", rest).replace("*", "·").translate(_MARKUP)
        value = " ".join(plain.replace("|", " ").split()).rstrip(".,;")
        remark = _REMARK.fullmatch(value)
        if remark and (unit_in(remark[1]) or quantity_of(key).unit == "1") and not _is_usable(key, value):
            value = remark[1]
        if _is_usable(key, value):
            usable[key] = value
        elif re.match(r"[-−]?\.?\d", value):
            others[key] = value
    return others | usable


def _is_usable(key: str, value: str) -> bool:
    try:
        return read_value(key, value) is not None
    except InputError:
        return False
