"""The protocol lock: the rules and constants that define the task. Scores under different locks do not compare.

The lock is written into every package, so it holds nothing from which θ or a seed could be found: no prior, and no
hash of the config.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import Field

from refscene.errors import ProtocolError
from refscene.observe.conditions import VIEWS, Condition
from refscene.observe.levels import LEVELS, NORMAL
from refscene.observe.probes import SETTLE_S, Gauge, Probes
from refscene.scene.growth import stable_dump
from refscene.scene.quantities import (
    FORMAT_1_QUANTITIES,
    QUANTITIES,
    quantity_of,
)
from refscene.scene.values import Frozen
from refscene.storage.hashing import hash_data

Rules = dict[str, int | float | str]
_CONFIG_RULES = ("observe.", "family.")
"""The prefixes of the rules that a config sets. All other rules are in the code."""
_FORMAT_1_RULES = (
    *(f"views.{name}" for name in ("text", "one_view", "two_views")),
    *(f"error.{quantity.name}" for quantity in FORMAT_1_QUANTITIES),
    "probes.settle_s",
)
"""The rules in the code that every lock holds, since the locks of format version 1 do. Never add to this."""
_BENCH_VERSION = 1
"""The version of the experiments of the `-video` and `-lab` conditions, and of how they are chosen and shown."""


class ObserveConfig(Frozen):
    """The `observe` config key."""

    conditions: Annotated[tuple[str, ...], Field(min_length=1)] | None
    disclosed_digits: Annotated[int, Field(strict=True, ge=1, le=6)]
    gauge: Gauge


def fixed_rules() -> Rules:
    """List every rule that is in the code. Add rules, but never alter one: scenes made under it would be refused."""
    return {
        **{f"views.{name}": count for name, count in VIEWS.items()},
        **{f"error.{name}": quantity.error_scale for name, quantity in QUANTITIES.items()},
        "probes.settle_s": SETTLE_S,
        "bench.version": _BENCH_VERSION,
        **{f"levels.{name}.{key}": value for name, level in LEVELS.items() for key, value in level._asdict().items()},
    }


class Lock(Frozen):
    """A protocol lock: the value of each rule by name, and the hash of them all."""

    sha256: str
    rules: Rules

    @classmethod
    def of(cls, config: ObserveConfig, partial: Mapping[str, tuple[str, ...]] | None, probes: Probes) -> "Lock":
        """Make the lock of a config. The rules that the config sets are named by their config keys."""
        rules = {
            **{name: value for name, value in fixed_rules().items() if name in _FORMAT_1_RULES},
            "observe.disclosed_digits": config.disclosed_digits,
            **{f"observe.gauge.{name}": value for name, value in stable_dump(config.gauge).items()},
            **({"family.partial": "default"} if partial is None else {}),
            **{f"family.partial.{label}": ", ".join(group) for label, group in (partial or {}).items()},
            **{
                f"family.probes.{use}.{name}": hash_data(stable_dump(probe))
                for use, named in probes
                for name, probe in named.items()
            },
        }
        return cls(sha256=hash_data(rules), rules=rules)

    def covering(self, keys: Iterable[str], conditions: Iterable[Condition]) -> "Lock":
        """Return the lock of a scene with these keys of θ and these conditions. It gains the rules that they use."""
        used = {f"error.{quantity_of(key).name}" for key in keys} | {f"views.{each.views}" for each in conditions}
        rules = self.rules | {name: value for name, value in fixed_rules().items() if name in used}
        return Lock(sha256=hash_data(rules), rules=rules)

    def of_package(self, condition: Condition) -> "Lock":
        """Return the lock of one package of a scene. It gains the rules of its own motion and level."""
        prefixes = [f"views.{condition.views}"]
        if condition.video or condition.lab:
            prefixes.append("bench.")
        if condition.video or condition.lab or condition.level != NORMAL:
            prefixes.append(f"levels.{condition.level}.")
        rules = self.rules | {name: value for name, value in fixed_rules().items() if name.startswith(tuple(prefixes))}
        return Lock(sha256=hash_data(rules), rules=rules)

    def require_current(self, subject: str) -> None:
        """Raise unless this refscene has the rules that `subject` was made under."""
        if hash_data(self.rules) != self.sha256:
            raise ProtocolError(f"The protocol lock of {subject} does not match its own hash: it was edited.")
        stored = {name: value for name, value in self.rules.items() if not name.startswith(_CONFIG_RULES)}
        now = {name: value for name, value in fixed_rules().items() if name in stored}
        if changes := _changes(stored, now):
            raise ProtocolError(
                f"{subject} was made under another protocol than this refscene has: {changes}. "
                "Use the refscene that made it."
            )

    def require_same(self, other: "Lock", own_name: str, other_name: str) -> None:
        """Raise `ProtocolError` unless the two locks agree. A rule in the code counts where both scenes use it."""
        one_sided = {name for name in self.rules.keys() ^ other.rules.keys() if not name.startswith(_CONFIG_RULES)}
        ours, theirs = ({n: value for n, value in lock.rules.items() if n not in one_sided} for lock in (self, other))
        if changes := _changes(ours, theirs):
            raise ProtocolError(f"The protocol changed between {own_name} and {other_name}: {changes}.")


def _changes(before: Rules, after: Rules) -> str:
    def shown(rules: Rules, name: str) -> str:
        return str(rules.get(name, "absent"))[:48]

    return "; ".join(
        f"{name} was altered"
        if name.startswith("family.probes.") and name in before and name in after
        else f"{name} was {shown(before, name)} and is {shown(after, name)}"
        for name in before | after
        if before.get(name) != after.get(name)
    )
