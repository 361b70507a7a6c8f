"""The worker process that simulates answers: `python -m refscene.scoring.worker ENGINE`.

The worker is first given a true scene, and then the answers to it. Each reply is plain data, or has a `problem`.
"""

import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from refscene.engines.registry import open_engine
from refscene.errors import InputError, StageError
from refscene.observe.labelled import LabelledScene
from refscene.observe.record import HarnessRecord
from refscene.processes.serving import serve
from refscene.scene.problems import explain
from refscene.scene.schema import Scene
from refscene.scoring import geometry
from refscene.scoring.behaviour import motion, motion_errors, settle
from refscene.scoring.model import rebuilt_model, theta_of, true_model
from refscene.scoring.rebuilt import RebuiltScene
from refscene.scoring.rebuilt_usd import read_usd
from refscene.scoring.results import RebuiltScore
from refscene.storage import documents
from refscene.usd.confinement import LAYERS

_MOST_BYTES = 4 << 30


class AnswerSimulator:
    """The handler of the worker's requests, each of which names one method and gives its argument."""

    def __init__(self, engine: str) -> None:
        self._engine = open_engine(engine)

    def open(self, bundle: str) -> dict[str, Any]:
        """Load the true scene from a bundle, and measure its motion under the scored probes."""
        record = HarnessRecord.read(Path(bundle, "record.json"))
        self._labels, self._probes, self._keys = record.labels, record.scored_probes, list(record.theta)
        self._truth = true_model(Scene.model_validate_json(Path(bundle, "scene.json").read_bytes()), record.labels)
        self._motion = motion(self._engine, self._truth, self._probes) if self._probes else {}
        return {}

    def _behaviour(self, model: Scene) -> dict[str, float]:
        movable = self._probes and any(body.mass for body in model.bodies)
        found = motion(self._engine, model, self._probes, self._motion) if movable else {}
        return motion_errors(self._probes, self._motion, found)

    def estimate(self, values: dict[str, float]) -> dict[str, Any]:
        """Return each probe's error for the true scene with these values of θ put in."""
        return {"probes": self._behaviour(self._truth.with_values(values))}

    def rebuilt(self, source: dict[str, str]) -> dict[str, Any]:
        """Simulate the rebuilt scene in a `file` or a `json` text. Return its score, its θ and each probe's error."""
        path, truth, labelled = Path(source.get("file", "")), self._truth, LabelledScene(self._truth, {})
        if path.suffix.lower() in LAYERS:
            sprung = [label for label, joint in labelled.joints.items() if joint.stiffness]
            given, notes = read_usd(path, {*labelled.solids, *self._labels}, sprung)
        else:
            text = source["json"] if "json" in source else documents.read_text(path)
            given, notes = RebuiltScene.model_validate(documents.parse_json(text)), []
        model = rebuilt_model(given, self._labels, truth)
        submitted = LabelledScene(model, {})
        if extra := [
            label
            for label in (*submitted.solids, *submitted.joints)
            if label not in (*labelled.solids, *labelled.joints)
        ]:
            notes.append(f"These have no label, so they are only simulated: {', '.join(extra[:20])}.")
        settles, moved_m = settle(self._engine, model)
        score = RebuiltScore(
            settles=settles,
            moved_m=moved_m,
            bodies={
                label: geometry.body_errors(truth.body(label), model.body(label)) if label in submitted.solids else None
                for label in labelled.solids
            },
            joints={
                label: geometry.joint_errors(truth, joint, model, submitted.joints[label])
                if label in submitted.joints and submitted.joints[label].kind == joint.kind
                else None
                for label, joint in labelled.joints.items()
            },
            masks=geometry.mask_errors(truth, model, labelled.solids),
            notes=notes[:20],
        )
        return {
            "rebuilt": score.model_dump(),
            "theta": theta_of(model, self._keys, truth),
            "probes": self._behaviour(model),
        }

    def __call__(self, request: Any) -> dict[str, Any]:
        name, argument = request
        methods: dict[str, Callable[[Any], Any]] = {
            "open": self.open,
            "estimate": self.estimate,
            "rebuilt": self.rebuilt,
        }
        try:
            return methods[name](argument)
        except ValidationError as error:
            return {"problem": explain(error, "")}
        except (InputError, StageError, ValueError, OSError) as error:
            return {"problem": str(error)}


if __name__ == "__main__":
    with suppress(ValueError, OSError):  # a limit that is lower already, or a system that has none
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    serve(lambda: AnswerSimulator(sys.argv[1]))
