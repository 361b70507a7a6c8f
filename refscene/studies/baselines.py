"""The built-in agents that need only a package: one that trusts a handbook, and the reference solver.

Run as a module, this file is the worker that fits packages. The third built-in row, the prior, needs the answer key,
so `table` adds it.
"""

import json
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from refscene import lab
from refscene.errors import RefsceneError, WorkerError
from refscene.observe.observation import Observation
from refscene.processes.pool import in_workers, usable_cores
from refscene.processes.serving import serve
from refscene.processes.worker import Program, Worker
from refscene.scene.quantities import quantity_of
from refscene.scoring.replies import read_reply
from refscene.sets.identify import identify
from refscene.studies.store import Answer
from refscene.studies.work import MOST_FAILURES, Work

_DENSITY = {"wood": 700, "ABS plastic": 1050, "cardboard": 300, "aluminum": 2700, "foam": 50}
_TYPICAL = {"mass": 1.0, "joint_damping": 5.0, "joint_friction": 1.0, "contact_friction": 0.5, "restitution": 0.4}
_FIT_S = 1800.0


def handbook(package: Observation) -> dict[str, float]:
    """Answer with a typical value for each kind of parameter, and weigh a cube whose material and size are told."""
    kinds = {key: quantity_of(key) for key in package.withheld}
    theta = {key: _TYPICAL.get(kind.name, kind.plausible[1]) for key, kind in kinds.items()}
    for label, told in package.manifest.objects.items():
        if f"{label}.mass" in theta and told.get("material") in _DENSITY and "edge_cm" in told:
            theta[f"{label}.mass"] = _DENSITY[str(told["material"])] * (float(told["edge_cm"]) / 100) ** 3
    return theta


def ask_handbook(work: Work) -> None:
    """Record the handbook's answer to each package that lacks one."""
    for id, repeat in work.missing:
        text = json.dumps({"theta": handbook(work.requests[id].package)})
        work.record(id, repeat, Answer(text=text, read=read_reply(text, work.requests[id].keys)))


def ask_identify(work: Work, overrides: Sequence[str], config_dir: Path | None) -> None:
    """Record the fit to each package that lacks one, with a worker on each core."""
    recording = threading.Lock()

    def fit(worker: Worker, call: tuple[str, int]) -> None:
        if work.failures_in_a_row >= MOST_FAILURES:
            return
        request = work.requests[call[0]]
        try:
            in_lab = request.open_lab and [str(request.open_lab.keywords["answer_key"]), work.session]
            folders = [str(request.package.folder), config_dir and str(config_dir)]
            reply = worker.ask([*folders, list(overrides), in_lab], _FIT_S)
        except WorkerError as error:
            if worker.stopped:
                return
            reply = {"problem": str(error)}
        text = json.dumps(reply, ensure_ascii=False)
        answer = (
            Answer.failed(reply["problem"])
            if "problem" in reply
            else Answer(text=text, read=read_reply(text, request.keys))
        )
        with recording:
            work.record(*call, answer)

    in_workers([Program.of_module("refscene.studies.baselines")] * usable_cores(), work.missing, fit)


def _fit(request: Any) -> dict[str, Any]:
    folder, config_dir, overrides, in_lab = request
    try:
        if in_lab:
            package, (answer_key, session) = Path(folder), in_lab
            opened = lab.Lab(package.parents[1], package.name, session=session, answer_key=answer_key)
            return lab.identify(opened, *overrides, config_dir=config_dir).document()
        return identify(folder, *overrides, config_dir=config_dir).document()
    except RefsceneError as error:
        return {"problem": str(error)}


if __name__ == "__main__":
    serve(lambda: _fit)
