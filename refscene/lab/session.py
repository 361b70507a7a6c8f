"""One agent's session in the lab of one exported scene."""

import base64
import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from refscene.errors import ConfigError, LabError, RunError, SetError, plural, unknown
from refscene.lab.apparatus import Apparatus
from refscene.lab.tools import Costly, Look, Recall, Submit, described, parsed
from refscene.lab.transcript import Entry, Transcript
from refscene.observe.observation import load_observation
from refscene.scene.theta import Streams
from refscene.scene.values import Array
from refscene.scoring.replies import read_reply
from refscene.sets.answer_key import SHEET, AnswerKey, ExportSheet
from refscene.sets.reference import Reference
from refscene.sets.score import answer_key_of, exported_questions
from refscene.sets.task import PACKAGES
from refscene.storage.files import user_path, write_json

_SESSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")


@dataclass(frozen=True)
class Result:
    """The lab's reply to one call.

    Examples:
        ```python
        result = lab.call("drive", joint="drawer_slide", effort=3.0, duration_s=0.3, returns="both")
        times, positions = result.measurements.T
        Path("frames.jpg").write_bytes(result.image)
        ```
    """

    data: dict[str, Any]
    """The reply as JSON data. An experiment's has its `number`, the `budget_left`, and any `measurements` as CSV."""
    image: bytes | None = None
    """A JPEG file, if the call asked for frames or for a picture."""

    @property
    def text(self) -> str:
        """The data as JSON text, which is what an MCP client or a model gets."""
        return json.dumps(self.data, ensure_ascii=False)

    @property
    def measurements(self) -> Array:
        """The table of measurements, with a row for each time: the time, and a joint's position or a body's pose."""
        return np.loadtxt(self.data["measurements"].splitlines(), delimiter=",", skiprows=1, ndmin=2)


class Lab:
    """A session of experiments on one scene of a `-lab` export.

    θ is in the process that holds this object. Give an agent that you do not trust only `refscene lab`'s address.

    Args:
        export: The export's folder.
        id: The id of one of its packages.
        session: The name of the session. Each has its own budget, which opening it again does not refill.
        answer_key: The path of the export's answer key, if that is not near the export.

    Raises:
        SetError: The folder is not an export of a `-lab` condition, has no such package, or its key is not found.
        ConfigError: The session's name is not valid.
        RunError: The package or the scene's run is gone, or has changed.

    Examples:
        ```python
        lab = refscene.lab.Lab("for_agent", "PACKAGE_ID", session="my-agent")
        while lab.budget_left:
            print(lab.call("tilt", body="object_1", angle_deg=45).measurements[-1])
        ```
    """

    def __init__(
        self, export: str | Path, id: str, *, session: str = "default", answer_key: str | Path | None = None
    ) -> None:
        folder = user_path(export)
        if not (folder / SHEET).is_file():
            raise SetError(f"{folder} is not an export: it has no {SHEET}. `refscene export` makes one.")
        if not _SESSION.fullmatch(session):
            raise ConfigError(f"'{session}' cannot name a session. Use letters, digits, dots, hyphens and underscores.")
        exported = ExportSheet.read(folder / SHEET)
        if id not in exported.packages:
            raise SetError(f"In {folder}: " + unknown("package", id, exported.packages[:20]))
        self.observation = load_observation(folder / PACKAGES / id)
        """The scene's package, which is all that the agent knows before it experiments."""
        if not self.observation.lab:
            raise SetError(f"{folder} is an export of {exported.condition}. A lab needs a condition that has -lab.")
        self._sheet, path = self.observation.lab, user_path(answer_key) if answer_key else answer_key_of(folder)
        assert path is not None
        if (key := AnswerKey.read(path)).export_id != exported.export_id:
            raise SetError(f"{path} is the answer key of another export than {folder}.")
        question = exported_questions(key.model_copy(update={"answers": {id: key.answers[id]}}), path)[id]
        if (
            question.record.observations[key.condition].observation_sha256
            != self.observation.manifest.observation_sha256
        ):
            raise RunError(f"The package {id} is not the one in the answer key. Was the export changed?")
        self._apparatus = Apparatus(Reference.open(question.bundle, question.bundle_sha256), self._sheet)
        sessions = path.with_name(f"{exported.export_id}-lab")
        sessions.mkdir(0o700, exist_ok=True)
        self._transcript = Transcript(sessions / session / "transcripts" / id)
        self.answer_file = sessions / session / "answers" / f"{id}.json"
        """The file that holds the last submission. `refscene score` takes its folder."""

    @property
    def tools(self) -> dict[str, tuple[str, dict[str, Any]]]:
        """The description and the JSON Schema of each tool, by name."""
        return described(self._sheet)

    @property
    def budget_left(self) -> int:
        """The number of experiments that may still be made."""
        return self._sheet.budget - len(self._experiments())

    def call(self, tool: str, /, **arguments: Any) -> Result:
        """Use one of the lab's tools: `look`, `push`, `drop`, `tilt`, `drive`, `recall` or `submit`.

        Args:
            tool: The tool's name.
            **arguments: Its arguments, as `tools` describes them.

        Raises:
            LabError: The call is malformed, out of bounds or over budget, or another call is running. It cost nothing.
        """
        call = parsed(tool, arguments)
        with self._transcript.held():
            made = self._experiments()
            if isinstance(call, Look):
                return self._look(call, made)
            if isinstance(call, Submit):
                return self._submit(call)
            if isinstance(call, Recall):
                if call.number > len(made):
                    raise LabError(f"There is no experiment {call.number}: you have made {len(made)}.")
                return Result(made[call.number - 1].data, made[call.number - 1].picture)
            assert isinstance(call, Costly)
            call.experiment(self._sheet)
            if len(made) >= self._sheet.budget:
                raise LabError(f"The budget of {plural(len(made), 'experiment')} is spent. Submit your estimate.")
            result, stated = (
                self._make(call, len(made) + 1, seed := secrets.token_hex(16)),
                call.model_dump(exclude_unset=True),
            )
            image = result.image and base64.b64encode(result.image).decode()
            self._transcript.add(
                Entry(tool=tool, arguments=stated, noise_seed=seed, data=result.data, image=image or None)
            )
            return result

    def replay(self) -> list[tuple[Entry, bool]]:
        """Make the session's experiments again with their stored noise, at no cost.

        Returns:
            Each experiment's entry in the transcript, with its `tool`, `arguments`, `data` and `picture`, and whether
            the replay gave the very same reply.
        """
        found = []
        for number, entry in enumerate(self._experiments(), start=1):
            call = parsed(entry.tool, entry.arguments)
            assert isinstance(call, Costly)
            found.append((entry, self._make(call, number, str(entry.noise_seed)) == Result(entry.data, entry.picture)))
        return found

    def _experiments(self) -> list[Entry]:
        return [entry for entry in self._transcript.entries() if entry.noise_seed]

    def _make(self, call: Costly, number: int, noise_seed: str) -> Result:
        experiment, random = call.experiment(self._sheet), Streams(int(noise_seed, 16)).main()
        data: dict[str, Any] = {"number": number, "budget_left": self._sheet.budget - number}
        data["experiment"], image = experiment.model_dump(mode="json"), None
        if call.returns != "frames":
            data["measurements"] = self._apparatus.measure(experiment, random)
        if call.returns != "measurements":
            image, data["frames"] = self._apparatus.film(experiment, random)
        return Result(data, image)

    def _look(self, call: Look, made: list[Entry]) -> Result:
        if call.subject:
            image, facts = self._apparatus.film(call.experiment(self._sheet), Streams(0).main())
            return Result(facts, image)
        package = self.observation
        return Result(
            {
                "scene": package.text,
                "disclosed": package.disclosed,
                "withheld": {key: asked.model_dump() for key, asked in package.withheld.items()},
                **self._sheet.model_dump(mode="json", exclude={"format_version"}),
                "budget_left": self._sheet.budget - len(made),
                "experiments_made": [entry.data["experiment"] for entry in made],
            }
        )

    def _submit(self, call: Submit) -> Result:
        withheld, answer = self.observation.withheld, call.model_dump()
        read = read_reply(json.dumps(answer), [*withheld, *self.observation.disclosed])
        if read.outcome != "answered" or read.notes:
            raise LabError(" ".join(filter(None, ["The estimate was not taken.", read.problem, *read.notes])))
        data: Mapping[str, Any] = {"accepted": True, "missing": [key for key in withheld if key not in read.estimate]}
        self._transcript.add(Entry(tool="submit", arguments=answer, data=dict(data)))
        write_json(self.answer_file, answer)
        return Result(dict(data))
