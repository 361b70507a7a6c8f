"""Who suggests the candidates: built-in rules, chance, or a model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydantic import ValidationError

from refscene.agent.chat import Chat, called, image_part, text_part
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
"""For each finding, the parameters to try and the way to move them."""
_STRIDE = 2
"""In rungs. A nearer value is tried when the farther one has been."""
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
            "name": {"type": "string", "description": "Of the parameter or the skill."},
            "value": {"type": ["number", "string"], "description": "The parameter's value, or the skill's source."},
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
    """On this parent, in earlier generations."""
    review: Review | None
    folder: Path
    """The review's."""

    def is_new(self, change: Change, others: list[Change]) -> bool:
        return all((change.name, change.value) != (own.name, own.value) for own in (*self.tried, *others))


class Proposals(Stored):
    changes: list[Change]
    refused: list[str] = []
    """Why each of the others was no candidate."""
    usage: dict[str, float] = {}


def _first_new(brief: Brief, options: Iterator[Change | None]) -> Proposals:
    changes: list[Change] = []
    for change in filter(None, options):
        if len(changes) < brief.plan.candidates and brief.is_new(change, changes):
            changes.append(change)
    return Proposals(changes=changes)


def by_rules(brief: Brief) -> Proposals:
    """Each finding's first remedy, then each one's second, and then the same with shorter steps."""
    assert brief.review

    def options(finding: str, sources: list[str]) -> Iterator[Change]:
        for stride in range(_STRIDE, 0, -1):
            for name, way in (own for own in REMEDIES.get(finding, ()) if own[0] in brief.plan.ladders):
                now = value_of(brief.parent, name)
                if rungs := [value for value in brief.plan.ladders[name][::way] if (value - now) * way > 0][:stride]:
                    why = f"{len(sources)} failed episodes show {finding}."
                    yield Change(name=name, value=rungs[-1], why=why, evidence=tuple(sources))

    rounds = zip_longest(*(options(*finding) for finding in brief.review.findings.items()))
    return _first_new(brief, (change for own in rounds for change in own))


def at_random(brief: Brief) -> Proposals:
    """Every other value in the space is as likely. It reads no review."""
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
    """A request for each candidate, and one more to repair it. A failed endpoint stops the experiment."""
    assert brief.plan.model
    chat, shown, changes, refused = Chat(brief.plan.model), _shown(brief), list[Change](), list[str]()
    for _ in range(brief.plan.candidates):
        taken, problem = ", ".join(map(str, [*brief.tried, *changes])) or "none", ""
        for _ in range(2):
            parts = [
                *shown,
                text_part(f"Already proposed: {taken}." + f" Your last reply was refused: {problem}" * bool(problem)),
            ]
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
    assert brief.review
    change = Change.model_validate(called(reply)[1])
    child_of(brief.parent, change, brief.plan)
    if not brief.is_new(change, others):
        raise ValueError(f"{change} has been proposed already.")
    sources = [own.source for own in brief.review.summaries]
    cited = tuple(
        source for source in sources if any(len(own) >= 8 and source.startswith(own) for own in change.evidence)
    )
    return change.model_copy(update={"evidence": cited, "why": change.why[:2000].encode(errors="replace").decode()})


def _shown(brief: Brief) -> list[dict[str, Any]]:
    assert brief.review
    parent, review = brief.parent, brief.review
    summaries = sorted(review.summaries, key=lambda own: bool(own.success))[:_MOST_SUMMARIES]
    told = {
        "parameters": {
            name: {"now": value_of(parent, name), "values": own} for name, own in brief.plan.ladders.items()
        },
        "skills": {name: parent.skills[name] for name in brief.plan.skills},
        "findings": {finding: len(sources) for finding, sources in review.findings.items()},
        "summaries": [own.model_dump(mode="json") for own in summaries],
        "summaries_left_out": len(review.summaries) - len(summaries),
    }
    parts = [text_part(json.dumps(told))]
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
