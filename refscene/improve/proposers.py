"""The proposers, which suggest an experiment's candidates: built-in rules, random draws, or a model."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydantic import ValidationError

from refscene.agent.chat import Chat
from refscene.agent.chat_formats import called, image_part, text_part
from refscene.agent.harness import Harness
from refscene.agent.skills.functions import NAMES
from refscene.errors import ConfigError
from refscene.improve.candidates import Change, child_of, value_of
from refscene.improve.plan import ExperimentPlan
from refscene.improve.review import Review
from refscene.scene.problems import explain
from refscene.scene.stored import Stored
from refscene.scene.theta import Streams
from refscene.taskgraph.packet import PACKET, Packet

REMEDIES = {
    "slip": (("squeeze_m", 1), ("speed_m_s", -1)),
    "dropped": (("squeeze_m", 1), ("speed_m_s", -1)),
    "missed_grasp": (("finger_margin_m", 1), ("contact_speed_m_s", -1)),
    "misplaced": (("release_m", -1), ("squeeze_m", 1)),
    "displaced": (("approach_m", 1), ("release_m", -1)),
    "stall": (("approach_m", 1), ("release_m", 1)),
    "stalled": (("approach_m", 1), ("release_m", 1)),
    "query_budget": (("query_budget", 1),),
    "call_limit": (("query_budget", -1), ("history_shown", 1)),
    "timeout": (("speed_m_s", 1), ("contact_speed_m_s", 1)),
}
"""The parameters to try for each finding of a review, each with the direction in which to move it."""
_STRIDE = 2
"""How many values along its list a parameter is moved at first. A nearer value is tried after the farther one."""
_MOST_SUMMARIES = 16
_PROMPT = (
    "You improve the harness of a robot agent. You are shown the harness, what you may change, and bounded summaries "
    "of its episodes, whose labels are heuristic. Propose one general change: one parameter set to a value from its "
    "list, or one skill's whole program. Write no coordinates of a particular scene. A program is plain Python with "
    f"no imports or attributes, keeps its parameters, and may call the skills and: {', '.join(NAMES)}."
)
_TOOL = {
    "name": "propose",
    "description": "Propose one candidate.",
    "parameters": {
        "type": "object",
        "properties": {
            "name": {"type": "string", "description": "The name of the parameter or the skill."},
            "value": {"type": "string", "description": "The parameter's value, such as 0.5, or the skill's source."},
            "why": {"type": "string"},
            "evidence": {"type": "array", "items": {"type": "string"}, "description": "Sources of the summaries."},
        },
        "required": ["name", "value", "why"],
    },
}


@dataclass(frozen=True)
class Brief:
    """All that a proposer is given."""

    parent: Harness
    plan: ExperimentPlan
    generation: int
    tried: list[Change]
    """The changes that were tried on this parent in earlier generations."""
    review: Review | None
    folder: Path
    """The folder of the review, which holds its packets."""

    def is_new(self, change: Change, others: list[Change]) -> bool:
        """Return whether a change is neither among those tried on this parent nor among `others`."""
        return all((change.name, change.value) != (earlier.name, earlier.value) for earlier in (*self.tried, *others))


class Proposals(Stored):
    """The changes that a proposer suggested in one generation."""

    changes: list[Change]
    refused: list[str] = []
    """The reason why each of a model's other proposals was refused."""
    usage: dict[str, float] = {}


def _first_new(brief: Brief, options: Iterator[Change | None]) -> Proposals:
    changes: list[Change] = []
    for change in filter(None, options):
        if len(changes) < brief.plan.candidates and brief.is_new(change, changes):
            changes.append(change)
    return Proposals(changes=changes)


def by_rules(brief: Brief) -> Proposals:
    """Propose each finding's first remedy, then each finding's second, and then the same with shorter steps."""
    assert brief.review

    def options(finding: str, sources: list[str]) -> Iterator[Change]:
        for stride in range(_STRIDE, 0, -1):
            for name, direction in (remedy for remedy in REMEDIES.get(finding, ()) if remedy[0] in brief.plan.ladders):
                current = value_of(brief.parent, name)
                if rungs := [
                    value for value in brief.plan.ladders[name][::direction] if (value - current) * direction > 0
                ][:stride]:
                    why = f"{len(sources)} failed episodes show {finding}."
                    yield Change(name=name, value=rungs[-1], why=why, evidence=tuple(sources))

    rounds = zip_longest(*(options(*finding) for finding in brief.review.findings.items()))
    return _first_new(brief, (change for changes in rounds for change in changes))


def at_random(brief: Brief) -> Proposals:
    """Propose values from the space at random, all but the parent's being equally likely. No review is read."""
    random = Streams(brief.plan.stream).named(f"proposals {brief.generation}")
    pairs = [
        (name, value)
        for name, values in brief.plan.ladders.items()
        for value in values
        if value != value_of(brief.parent, name)
    ]
    return _first_new(
        brief, (Change(name=pairs[i][0], value=pairs[i][1], why="By chance.") for i in random.permutation(len(pairs)))
    )


def by_model(brief: Brief) -> Proposals:
    """Ask a model for each candidate, and once more if it is refused. A failed endpoint stops the experiment."""
    assert brief.plan.model
    chat, shown, changes, refused = Chat(brief.plan.model), _shown(brief), list[Change](), list[str]()
    for _ in range(brief.plan.candidates):
        taken, problem = ", ".join(map(str, [*brief.tried, *changes])) or "none", ""
        for _ in range(2):
            request = f"Already proposed: {taken}."
            if problem:
                request += f" Your last reply was refused: {problem}"
            parts = [*shown, text_part(request)]
            reply = chat.ask([{"role": "system", "content": _PROMPT}, {"role": "user", "content": parts}], [_TOOL])
            try:
                changes.append(_change_in(reply, brief, changes))
                break
            except (ValueError, ConfigError) as error:
                problem = (explain(error, "") if isinstance(error, ValidationError) else str(error))[:1000]
        else:
            refused.append(problem)
    return Proposals(changes=changes, refused=refused, usage=chat.usage)


def _change_in(reply: dict[str, Any], brief: Brief, others: list[Change]) -> Change:
    """Extract the change from a model's reply and check it, keeping only evidence that names a reviewed episode."""
    assert brief.review
    arguments = called(reply)[1]
    with suppress(ValueError, TypeError, KeyError):  # the value is asked for as text, since Gemini allows only one type
        arguments["value"] = float(arguments["value"])
    change = Change.model_validate(arguments)
    child_of(brief.parent, change, brief.plan)
    if not brief.is_new(change, others):
        raise ValueError(f"{change} has been proposed already.")
    sources = [summary.source for summary in brief.review.summaries]
    cited = tuple(
        source
        for source in sources
        if any(len(prefix) >= 8 and source.startswith(prefix) for prefix in change.evidence)
    )
    return change.model_copy(update={"evidence": cited, "why": change.why[:2000].encode(errors="replace").decode()})


def _shown(brief: Brief) -> list[dict[str, Any]]:
    """Build the message parts that show a model the space, the skills, the summaries and the packets."""
    assert brief.review
    parent, review = brief.parent, brief.review
    summaries = sorted(review.summaries, key=lambda summary: bool(summary.success))[:_MOST_SUMMARIES]
    briefing = {
        "parameters": {
            name: {"now": value_of(parent, name), "values": values} for name, values in brief.plan.ladders.items()
        },
        "skills": {name: parent.skills[name] for name in brief.plan.skills},
        "findings": {finding: len(sources) for finding, sources in review.findings.items()},
        "summaries": [summary.model_dump(mode="json") for summary in summaries],
        "summaries_left_out": len(review.summaries) - len(summaries),
    }
    parts = [text_part(json.dumps(briefing))]
    for folder in (brief.folder / name for name in review.packets):
        packet = Packet.read(folder / PACKET)
        for moment in packet.moments:
            parts.append(
                text_part(
                    f"{packet.summary.source[:16]} at {moment.time_s:g} s ({moment.why}), "
                    f"from {', '.join(moment.images)}:"
                )
            )
            parts += [image_part(np.asarray(Image.open(folder / name))) for name in moment.images.values()]
    return parts


PROPOSERS = {"rules": by_rules, "random": at_random, "model": by_model}
