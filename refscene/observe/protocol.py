"""The protocol lock: the rules and constants that define the task. Scores under two locks do not compare.

It is written into every package, so it holds nothing from which θ or a seed could be found: no prior, and no hash
of the config.
"""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from refscene.errors import ProtocolError
from refscene.observe.conditions import VIEWS
from refscene.observe.probes import SETTLE_S, Gauge, Probes
from refscene.scene.values import Frozen
from refscene.storage.hashing import hash_data

Rules = dict[str, int | float | str]
ERROR_SCALES = {
    "mass": "log",
    "joint_damping": "log",
    "joint_friction": "log",
    "contact_friction": "absolute",
    "restitution": "absolute",
}


class ObserveConfig(Frozen):
    """The `observe` config key."""

    conditions: Annotated[tuple[str, ...], Field(min_length=1)] | None
    disclosed_digits: Annotated[int, Field(strict=True, ge=1, le=6)]
    gauge: Gauge


def fixed_rules() -> Rules:
    """Those that are in the code. Stored scenes are refused if one changes, so add rules and never alter one."""
    return {
        **{f"views.{name}": count for name, count in VIEWS.items()},
        **{f"error.{quantity}": scale for quantity, scale in ERROR_SCALES.items()},
        "probes.settle_s": SETTLE_S,
    }


class Lock(Frozen):
    sha256: str
    rules: Rules

    @classmethod
    def of(cls, config: ObserveConfig, partial: Mapping[str, tuple[str, ...]] | None, probes: Probes) -> "Lock":
        """The other rules are named by their config keys."""
        rules = {
            **fixed_rules(),
            "observe.disclosed_digits": config.disclosed_digits,
            **{f"observe.gauge.{name}": value for name, value in config.gauge},
            **({"family.partial": "default"} if partial is None else {}),
            **{f"family.partial.{label}": ", ".join(group) for label, group in (partial or {}).items()},
            **{
                f"family.probes.{use}.{name}": hash_data(probe.model_dump(mode="json"))
                for use, named in probes
                for name, probe in named.items()
            },
        }
        return cls(sha256=hash_data(rules), rules=rules)

    def require_current(self, subject: str) -> None:
        """Raise unless this refscene has the rules that `subject` was made under."""
        if hash_data(self.rules) != self.sha256:
            raise ProtocolError(f"The protocol lock of {subject} does not match its own hash: it was edited.")
        stored = {name: value for name, value in self.rules.items() if not name.startswith(("observe.", "family."))}
        now = {name: value for name, value in fixed_rules().items() if name in stored}
        if changes := _changes(stored, now):
            raise ProtocolError(
                f"{subject} was made under another protocol than this refscene has: {changes}. "
                "Use the refscene that made it."
            )

    def require_same(self, other: "Lock", own_name: str, other_name: str) -> None:
        if changes := _changes(self.rules, other.rules):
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
