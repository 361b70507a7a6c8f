"""Reduce an asset's links and joints to rigid parts on slides and hinges that start within their limits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refscene.objects.readers.model import WORLD, Coupling, Model
from refscene.scene.linkage import motion
from refscene.scene.pose import apply, look_along, transform
from refscene.scene.schema import Joint
from refscene.scene.values import Array

_ENDLESS = {"revolute": np.pi, "prismatic": 0.25}
"""The travel each way that a joint without limits is given."""
_LEAST_TRAVEL = {"revolute": 0.05, "prismatic": 0.003}
_TRIES = 40


def frame_of(coupling: Coupling) -> Array:
    """Return a frame at a joint whose z is the joint's axis."""
    return transform(coupling.origin, look_along(-coupling.axis))


def _motion(coupling: Coupling, position: float) -> Array:
    joint = Joint(name="joint", kind=coupling.kind, parent=None, child="child", axis="Z")
    return motion(joint, frame_of(coupling), position)


def _below(model: Model, link: str) -> list[str]:
    return [link, *(name for each in model.couplings if each.parent == link for name in _below(model, each.child))]


def _in_order(couplings: list[Coupling], link: str = WORLD) -> Iterator[Coupling]:
    for coupling in (each for each in couplings if each.parent == link):
        yield coupling
        yield from _in_order(couplings, coupling.child)


def _weld(model: Model, link: str, onto: str) -> None:
    """Make one link part of another."""
    for surfaces in (model.visuals, model.colliders):
        surfaces[:] = [replace(each, link=onto) if each.link == link else each for each in surfaces]
    kept = (each for each in model.couplings if each.child != link)
    model.couplings = [replace(each, parent=onto) if each.parent == link else each for each in kept]


def _hold(model: Model, child: str, why: str | None) -> None:
    coupling = next(each for each in model.couplings if each.child == child)
    if why:
        model.notes.append(f"The joint {coupling.name} is held rigid, since {why}.")
    _weld(model, child, coupling.parent)


def simplify(model: Model) -> None:
    """Change a model so that its base is `WORLD`, every link has triangles, and every joint opens upwards from zero."""
    held: dict[str, Coupling] = {}
    for coupling in model.couplings:
        if held.setdefault(coupling.child, coupling) is not coupling:
            model.notes.append(f"The joint {coupling.name} closes a loop, so it is left out.")
    model.couplings = list(held.values())
    links = {each.link for each in (*model.visuals, *model.colliders)} | {each.parent for each in model.couplings}
    for root in sorted(links - held.keys() - {WORLD}):
        _weld(model, root, WORLD)
    model.couplings = list(_in_order(model.couplings))
    for coupling in [each for each in model.couplings if each.kind == "fixed"]:
        _hold(model, coupling.child, None)
    for child in [each.child for each in model.couplings]:
        shaped = {each.link for each in (*model.visuals, *model.colliders)}
        if child not in shaped:
            _hold(model, child, "what it moves has no shape")
        elif WORLD not in shaped:
            _hold(model, child, "nothing with a shape holds it")
    for child in [each.child for each in model.couplings]:
        _start_within_limits(model, child)
    for child in [each.child for each in model.couplings]:
        _keep_above_the_table(model, child)


def _update(model: Model, child: str, **fields: object) -> None:
    model.couplings = [replace(each, **fields) if each.child == child else each for each in model.couplings]  # type: ignore[arg-type]


def _start_within_limits(model: Model, child: str) -> None:
    coupling = next(each for each in model.couplings if each.child == child)
    low, high = coupling.limits
    if not np.isfinite(high - low) or high - low > 1e6:
        low, high = -_ENDLESS[coupling.kind], _ENDLESS[coupling.kind]
        model.notes.append(f"The joint {coupling.name} has no limits, so it is given ±{high:.3g}.")
    start, below = float(np.clip(0.0, low, high)), _below(model, child)
    _update(model, child, limits=(low - start, high - start))
    if start:
        shift = _motion(coupling, start)
        for surfaces in (model.visuals, model.colliders):
            surfaces[:] = [each.moved(shift) if each.link in below else each for each in surfaces]
        for other in (each for each in model.couplings if each.parent in below):
            _update(model, other.child, origin=apply(shift, other.origin), axis=shift[:3, :3] @ other.axis)


def _keep_above_the_table(model: Model, child: str) -> None:
    """Narrow a joint's limits to where nothing sinks below the lowest point at rest, and make it open upwards."""
    coupling, below = next(each for each in model.couplings if each.child == child), _below(model, child)
    surfaces = (*model.visuals, *model.colliders)
    table = min(each.points[:, 2].min() for each in surfaces)
    points = np.vstack([each.points for each in surfaces if each.link in below])

    def furthest(limit: float) -> float:
        positions = np.linspace(0, limit, _TRIES + 1)
        lowest = [(points @ _motion(coupling, at)[2, :3]).min() + _motion(coupling, at)[2, 3] for at in positions]
        sunk = np.flatnonzero(np.array(lowest) < table - 1e-5)
        return round(float(positions[sunk[0] - 1] if sunk.size else limit), 6) + 0.0

    low, high = map(furthest, coupling.limits)
    if max(-low, high) < _LEAST_TRAVEL[coupling.kind]:
        is_short = np.abs(coupling.limits).max() < _LEAST_TRAVEL[coupling.kind]
        unit = "rad" if coupling.kind == "revolute" else "m"
        travel = f"its limits are only {np.ptp(coupling.limits):.2g} {unit} apart"
        _hold(model, child, travel if is_short else "it has no room to move above the table")
        return
    if not np.allclose((low, high), coupling.limits, atol=1e-5):
        model.notes.append(f"The joint {coupling.name} is limited to {low:.3g} to {high:.3g}, to keep off the table.")
    if -low > high:
        _update(model, child, axis=-coupling.axis, limits=(0.0 - high, -low))
    else:
        _update(model, child, limits=(low, high))
