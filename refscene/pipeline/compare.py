"""Find what differs between two configs, or two runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from refscene.checks.record import Check, show, show_limits
from refscene.config.run_config import MACHINE_KEYS
from refscene.pipeline.run import CONFIG, GROUND_TRUTH, REPORT, Run
from refscene.pipeline.stages import STAGES

Changes = dict[str, tuple[Any, Any]]
"""The pair of A's value and B's for each name that differs. A side that lacks the name has None."""


@dataclass(frozen=True)
class Difference:
    """All that differs between two configs or runs, A and B. It is false when nothing does."""

    config: Changes
    affects: dict[str, list[str]]
    """The stages that each changed key affects."""
    environment: Changes = field(default_factory=dict)
    theta: Changes = field(default_factory=dict)
    checks: Changes = field(default_factory=dict)
    """The checks whose status or margin differs, with the title and the tightest measurement. Flipped ones lead."""
    files: Changes = field(default_factory=dict)
    outcome: Changes = field(default_factory=dict)
    """The two runs' statuses under the name `status`, if they differ."""

    @property
    def stages(self) -> list[str]:
        """The stages that any changed key affects, in the order in which they run."""
        return [stage.name for stage in STAGES if any(stage.name in names for names in self.affects.values())]

    def __bool__(self) -> bool:
        return any(vars(self).values())


def compare_configs(a: Mapping[str, Any], b: Mapping[str, Any]) -> Difference:
    """Compare two configs, given as plain data, key by key."""
    config = _changes(dict(_flat(a)), dict(_flat(b)))
    for key in sorted(_reordered(a, b)):
        config[f"{key} (order)"] = (list(_at(a, key)), list(_at(b, key)))
    return Difference(config, {key: _affected(key.partition(".")[0].partition(" ")[0]) for key in config})


def compare_runs(a: Run, b: Run) -> Difference:
    """Compare two runs' configs, libraries, θ, checks and files. The keys in `MACHINE_KEYS` do not count."""
    configs = compare_configs(*({k: v for k, v in run.config_data.items() if k not in MACHINE_KEYS} for run in (a, b)))
    return Difference(
        configs.config,
        configs.affects,
        environment={
            name: values for name, values in _changes(_environment(a), _environment(b)).items() if all(values)
        },
        theta=_changes(*(run.theta if (run.folder / GROUND_TRUTH).exists() else {} for run in (a, b))),
        checks=_changed_checks(_check_results(a), _check_results(b)),
        outcome=_changes(*({"status": run.record.status} for run in (a, b))),
        files=_changes(*({n: h for n, h in run.files_now().items() if n not in (CONFIG, REPORT)} for run in (a, b))),
    )


def _changes(a: Mapping[str, Any], b: Mapping[str, Any]) -> Changes:
    return {key: (a.get(key), b.get(key)) for key in {**a, **b} if a.get(key) != b.get(key)}


def _flat(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else [(f"{prefix}{key}", value)]


def _reordered(a: Mapping[str, Any], b: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Yield the keys of mappings that differ in order, since that of cameras, lights or props changes a scene."""
    if prefix and a.keys() == b.keys() and list(a) != list(b):
        yield prefix.rstrip(".")
    for key in a.keys() & b.keys():
        if isinstance(a[key], Mapping) and isinstance(b[key], Mapping):
            yield from _reordered(a[key], b[key], f"{prefix}{key}.")


def _at(data: Any, key: str) -> Any:
    for part in key.split("."):
        data = data[part]
    return data


def _affected(key: str) -> list[str]:
    """List the first stage that reads a top-level key, and all the stages after it."""
    first = next((index for index, stage in enumerate(STAGES) if key in stage.keys), len(STAGES))
    return [stage.name for stage in STAGES[first:]]


def _environment(run: Run) -> dict[str, str]:
    stages = run.record.stages.values()
    return {name: value for stage in stages for name, value in stage.inputs.items() if name not in ("config", "files")}


def _changed_checks(a: Mapping[str, Any], b: Mapping[str, Any]) -> Changes:
    def verdict(result: Any) -> Any:
        return result and (result["status"], result["margin"])

    def rank(pair: tuple[Any, Any]) -> tuple[bool, bool]:
        statuses = [result["status"] for result in pair if result]
        return "failed" not in statuses, len(set(statuses)) < 2

    changes = {name: pair for name, pair in _changes(a, b).items() if verdict(pair[0]) != verdict(pair[1])}
    return dict(sorted(changes.items(), key=lambda item: rank(item[1])))


def _check_results(run: Run) -> dict[str, dict[str, Any]]:
    def result(check: Check) -> dict[str, Any]:
        tightest = check.tightest
        measured = (
            f"{tightest.name} is {show(tightest.value)}, limit {show_limits(tightest.limits)}" if tightest else ""
        )
        return {
            "status": check.status,
            "margin": round(tightest.margin or 0.0, 3) if tightest else None,
            "title": check.title,
            "measured": check.reason or measured,
        }

    groups = (item for groups in run.checks.values() for item in groups.items())
    return {f"{check.id} ({group})": result(check) for group, checks in groups for check in checks}
