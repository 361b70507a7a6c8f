"""Heuristics that plugins share: runs of a condition over time, and what an arm's own measurements show."""

import numpy as np

from refscene.scene.values import Array
from refscene.taskgraph.trace import ArmTrace

_BLOCKED_M, _FINGERS_STILL_M_S, _SHUT_M = 0.0005, 0.005, 0.003
_FLICKER_S = 0.2
_LAGGING_RAD, _STALL_S = 0.015, 0.1
_CREEP_PER_S = 1.5
"""An arm is stuck if it closes less than this multiple of its lag a second. A free arm is three times as fast."""


def runs(condition: Array) -> list[tuple[int, int]]:
    """Return each run of true samples, as the index of its first sample and the index after its last."""
    edges = np.flatnonzero(np.diff(condition, prepend=False, append=False))
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))


def lasting(condition: Array, time_s: Array, least_s: float) -> Array:
    """Remove a condition's runs that are shorter than `least_s`. A run that the episode's end cuts short stays."""
    kept = condition.copy()
    for start, end in runs(condition):
        if end < len(condition) and time_s[end] - time_s[start] < least_s:
            kept[start:end] = False
    return kept


def bridged(condition: Array, time_s: Array, most_s: float = _FLICKER_S) -> Array:
    """Fill the gaps between a condition's runs that are shorter than `most_s`."""
    return np.logical_or.accumulate(condition) & ~lasting(~condition, time_s, most_s)


def most_rise(values: Array) -> Array:
    """Return, for each sample, the most that the values have risen from an earlier low up to then."""
    return np.maximum.accumulate(values - np.minimum.accumulate(values))


def _acting(commands: Array) -> Array:
    """Return the command that acted up to each sample. A command that is given at a sample has moved nothing yet."""
    return np.concatenate([commands[:1], commands[:-1]])


def squeezing(arm: ArmTrace, time_s: Array) -> Array:
    """Return, for each sample, whether something stops the fingers short of their command."""
    blocked = (arm.opening - arm.commanded_opening > _BLOCKED_M) & (arm.opening > _SHUT_M)
    pressed = arm.opening - _acting(arm.commanded_opening) > _BLOCKED_M
    still, held = pressed & (np.abs(arm.opening_speed) < _FINGERS_STILL_M_S), np.zeros_like(blocked)
    for start, end in runs(blocked):
        # Fingers tremble on what they carry, so it is their gap that tells how long they hold.
        while (stops := np.flatnonzero(still[start:end])).size:
            first = start + int(stops[0])
            kept = np.abs(arm.opening[first:end] - arm.opening[first]) < _SHUT_M
            start = first + (len(kept) if kept.all() else int(kept.argmin()))
            held[first:start] = True
    return bridged(held, time_s)


def let_go(arm: ArmTrace, end: int) -> bool:
    """Return whether a squeeze that ends at the sample `end` was ended by a command to open."""
    return bool(arm.commanded_opening[end] >= arm.opening[end - 1] - _BLOCKED_M)


def closed_on_nothing(arm: ArmTrace, held: Array) -> list[int]:
    """Return the samples at which the fingers meet, having held nothing since they were told to close."""
    found = []
    for start, end in runs(arm.commanded_opening < _SHUT_M):
        shut = np.flatnonzero(arm.opening[start : end + 1] < _SHUT_M)
        if shut.size and shut[0] and not held[start : start + shut[0]].any():
            found.append(start + int(shut[0]))
    return found


def stalled(arm: ArmTrace, time_s: Array) -> Array:
    """Return, for each sample, whether the arm lags behind its command and hardly moves."""
    lag = np.abs(_acting(arm.commands) - arm.joints).max(axis=1)
    stuck = (lag > _LAGGING_RAD) & (np.abs(arm.speeds).max(axis=1) < _CREEP_PER_S * lag)
    return bridged(lasting(stuck, time_s, _STALL_S), time_s, 2 * _FLICKER_S)


def stepped(fraction: Array, steps: int = 4) -> Array:
    """Quantise a fraction from 0 to 1 into steps. It falls only by a whole step, so that a tremor is no regression."""
    levels, level = [], 0
    for value in (fraction.clip(0, 1) * steps).tolist():
        if value >= level + 1 or value <= level - 1:
            level = int(value)
        levels.append(level)
    return np.array(levels) / steps
