"""The reference solver of the lab, which makes the experiment that is expected to tell it most, and then the next."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from refscene.lab.session import Lab, Result
from refscene.lab.tools import arguments_for
from refscene.observe.bench.experiments import Experiment, is_guided
from refscene.observe.bench.plan import lab_menu
from refscene.observe.bench.sheets import LabSheet
from refscene.observe.observation import Observation
from refscene.scene.pose import rotation
from refscene.scene.quantities import CENTER_OF_MASS, CONTACT_FRICTION, MASS, RESTITUTION
from refscene.scene.schema import Physics
from refscene.scene.theta import Prior, Streams
from refscene.scoring.laws import Record
from refscene.scoring.ledger import Identified, Ledger
from refscene.scoring.subjects import FreeBody, LoneJoint, Subject
from refscene.sets.identify import family_priors

_OF_BODIES, _OF_JOINTS = {"": 0.0, CONTACT_FRICTION.name: 0.001, RESTITUTION.name: 0.0035}, {"": 0.0007}
"""The errors of the laws that the noise does not account for, as `Fit.with_model_error` takes them."""
_DRAWS, _FINEST = 4, 1e-6
_MASSES_PER_NEWTON = Prior(low=1 / 180, median=1 / 50, high=1 / 25)
"""The masses that a body may have, in kilograms for each newton of the largest force that its lab allows."""


def identify(lab: Lab, *overrides: str, config_dir: str | Path | None = None) -> Identified:
    """Spend a lab's budget on the most informative experiments, and submit the estimate that they give.

    This reference solver has the package, the lab's tools, and the priors in its family's config. It goes on from any
    experiments that the session has already made.

    Args:
        lab: The session.
        *overrides: Overrides of the family's config, for a scene that was made with other priors.
        config_dir: A folder of your own config files, which a family of your own needs.

    Returns:
        The estimate, as `refscene.identify` returns it.

    Examples:
        ```python
        found = refscene.lab.identify(refscene.lab.Lab("for_agent", "PACKAGE_ID", session="reference"))
        print(found.theta, found.intervals)
        ```
    """
    *_, found = estimates(lab, family_priors(lab.observation, overrides, config_dir))
    if found.theta:
        lab.call("submit", theta=found.theta, intervals=found.document()["intervals"])
    return found


def estimates(
    lab: Lab, priors: Mapping[str, Prior], at_random: np.random.Generator | None = None
) -> Iterator[Identified]:
    """Yield the estimate at the start, and after each experiment.

    With `at_random`, each experiment is drawn from the same menu instead of being chosen, for comparison.
    """
    package, sheet = lab.observation, lab.observation.lab
    assert sheet is not None
    ledger = Ledger(package, priors)
    subjects = {label: _subject(package, sheet, label, ledger) for label in (*sheet.bodies, *sheet.joints)}
    menus, gains = {label: lab_menu(sheet, label) for label in subjects}, dict[str, list[float]]()

    def take(result: Result) -> None:
        if "measurements" in result.data:
            record = _record(sheet, result)
            subjects[record.experiment.subject].add([record])
            gains.pop(record.experiment.subject, None)

    def estimate() -> Identified:
        draft = deepcopy(ledger)
        for subject in subjects.values():
            subject.report(draft)
        return draft.finish()

    state = lab.call("look").data
    for number in range(len(state["experiments_made"])):
        take(lab.call("recall", number=number + 1))
    yield estimate()
    for _ in range(state["budget_left"]):
        if at_random:
            menu = list(menus.values())[at_random.integers(len(menus))]
            chosen = menu[at_random.integers(len(menu))]
        else:
            gains |= {
                label: _gains(subjects[label], menus[label], sheet, package) for label in subjects if label not in gains
            }
            best = max(subjects, key=lambda label: max(gains[label]))
            chosen = menus[best][int(np.argmax(gains[best]))]
        take(lab.call(chosen.kind, **arguments_for(chosen)))
        yield estimate()


def _subject(package: Observation, sheet: LabSheet, label: str, ledger: Ledger) -> Subject:
    if label in sheet.joints:
        public = geometry.scene(Physics(gravity=sheet.gravity)) if (geometry := package.geometry) else None
        return LoneJoint(sheet, label, ledger, _OF_JOINTS, sheet.max_effort[label], public, None)
    bounds = sheet.bounds[label]
    hints = {f"{label}.{MASS.name}": Prior(**{end: bounds.max_force * each for end, each in _MASSES_PER_NEWTON})}
    for axis, low, high in zip(CENTER_OF_MASS, bounds.low, bounds.high, strict=True):
        hints[f"{label}.{axis.name}"] = Prior.uniform(0.7 * low + 0.3 * high, 0.3 * low + 0.7 * high)
    ledger.hint(hints)
    return FreeBody(sheet, label, ledger, _OF_BODIES, float(np.linalg.norm(np.abs([bounds.low, bounds.high]).max(0))))


def _noise(sheet: LabSheet, label: str) -> float:
    is_hinge = label in sheet.joints and sheet.joints[label].kind == "revolute"
    return max(sheet.gauge.noise_rad if is_hinge else sheet.gauge.noise_m, _FINEST)


def _record(sheet: LabSheet, result: Result) -> Record:
    experiment: Experiment = TypeAdapter(Experiment).validate_python(result.data["experiment"])
    table, noise = result.measurements, _noise(sheet, experiment.subject)
    times = experiment.times(sheet.gauge.rate_hz)
    if experiment.kind == "drive":
        return Record(experiment, times, table[:, 1], noise)
    turns = None if is_guided(experiment) else rotation(table[:, 4:]).as_matrix()
    return Record(experiment, times, table[:, 1:4], noise, turns=turns)


def _gains(subject: Subject, menu: list[Experiment], sheet: LabSheet, package: Observation) -> list[float]:
    """Return the information that each experiment is expected to give about the withheld values, in nats.

    It is the fall in the entropy of a Gaussian belief, averaged over values that are drawn from that belief.
    """
    asked = [index for index, name in enumerate(subject.names) if name in package.withheld]

    def entropy(information: np.ndarray) -> float:
        covariance = subject.covariance(information) + np.diag(subject.model_variance)
        return float(np.linalg.slogdet(covariance[np.ix_(asked, asked)])[1] / 2)

    spread = subject.covariance(subject.information)
    points = Streams(len(subject.records)).main().multivariate_normal(subject.point, spread, _DRAWS, method="eigh")
    noise, gains = _noise(sheet, subject.label), []
    for experiment in menu:
        times = experiment.times(sheet.gauge.rate_hz)
        records = (subject.imagine(experiment, times, noise, subject.values_at(point)) for point in points)
        after = [
            entropy(subject.information + subject.information_in([r], p)) for r, p in zip(records, points, strict=True)
        ]
        gains.append(entropy(subject.information) - float(np.mean(after)))
    return gains
