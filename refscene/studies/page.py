"""A study's page: its table, and plots in which each point leads to its scene's prompt, pictures and reply."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from refscene.report.pages import templates
from refscene.report.scatter import SIZE, Point, Scatter, calibration_plot, scatter
from refscene.scoring.question import scale_of
from refscene.studies.gather import Entry, Group
from refscene.studies.output import parts
from refscene.studies.results import StudyTable
from refscene.studies.store import PICTURES, REQUESTS, SentRequest


def study_page(name: str, results: StudyTable, groups: Sequence[Group]) -> str:
    """Render the page as one file. `groups` hold the answers of the table's rows, in their order."""
    requests: dict[str, SentRequest] = {}
    pictures: dict[str, str] = {}
    for entry in (entry for group in groups if group.agent.kind != "baseline" for entry in group.entries):
        if entry.study and entry.reply and (sha256 := entry.reply.request) not in requests:
            requests[sha256] = SentRequest.read(entry.study.folder / REQUESTS / f"{sha256}.json")
            for picture in set(requests[sha256].pictures) - pictures.keys():
                pictures[picture] = base64.b64encode((entry.study.folder / PICTURES / picture).read_bytes()).decode()
    # A baseline is sent nothing, so its points show what a model or a command was sent about the same scene.
    sent = {
        (group.condition, entry.question.record.scene_id): entry.reply.request
        for group in groups
        for entry in group.entries
        if entry.reply and entry.reply.request in requests
    }
    rows = [
        {
            "title": f"{row.model} under {row.condition}",
            "plots": _plots(group),
            "answers": [
                _details(entry, group.marks.of_answer(index), sent.get((row.condition, entry.question.record.scene_id)))
                for index, entry in enumerate(group.entries)
            ],
            "is_baseline": row.kind == "baseline",
        }
        for row, group in zip(results.rows, groups, strict=True)
    ]
    calibration = [calibration_plot(f"{r.model}, {r.condition}", r.calibration) for r in results.rows if r.calibration]
    return (
        templates()
        .get_template("study.html")
        .render(
            name=name,
            parts=list(parts(results, every_comparison=True)),
            rows=rows,
            calibration=calibration,
            requests={sha256: request.model_dump() for sha256, request in requests.items()},
            pictures=pictures,
            size=SIZE,
        )
    )


def _plots(group: Group) -> list[Scatter]:
    """Plot each parameter's estimates against its truths. A point's label starts with the number of its answer."""
    series: dict[str, dict[str, list[Point]]] = defaultdict(lambda: {"baseline": [], "uncounted": [], "estimate": []})
    drawn: set[str] = set()
    for number, entry in enumerate(group.entries, start=1):
        question, label = entry.question, f"#{number}"
        is_first = question.record.scene_id not in drawn
        drawn.add(question.record.scene_id)
        for key, median in question.baseline.items():
            truth = question.record.theta[key]
            if is_first:
                series[key]["baseline"].append((label, truth, median))
            if (value := entry.values.estimate.get(key)) is not None:
                series[key]["estimate" if key in question.counted else "uncounted"].append((label, truth, value))
    return [scatter(key, ("truth", "estimate"), own, log=scale_of(key) == "log") for key, own in series.items()]


def _details(entry: Entry, skills: dict[str, float], other_request: str | None) -> dict[str, Any]:
    record, reply, values = entry.question.record, entry.reply, entry.values
    problem = entry.simulated and entry.simulated.message
    return {
        "scene": record.scene_id,
        "package": reply and f"package {reply.package}, repeat {reply.repeat}",
        "outcome": "unreadable" if problem else reply.outcome.replace("_", " ") if reply else "answered",
        "notes": [*(reply.notes if reply else ()), *([problem] if problem else [])],
        "reply": reply.text if reply else "",
        "requests": [reply and reply.request, other_request],
        "values": [
            [
                key,
                record.theta[key],
                values.estimate.get(key),
                values.intervals.get(key),
                skills.get(key, "inert" if key in record.inert else "not revealable"),
            ]
            for key in entry.question.withheld
        ],
    }
