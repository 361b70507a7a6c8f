"""Find the answer in a model's reply, among its prose, code fences, comments and drafts.

Nothing is guessed. A library that repairs JSON would read an unquoted `970 g` as 970, and a reply that was cut off at
`0.1` as if it had ended there. So loose values are kept as text for `read_value`, and an open object is never closed.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from refscene.scoring.estimates import WRAPPERS, read_estimate, with_repeats
from refscene.scoring.listed_values import listed_values
from refscene.scoring.submission import Submission
from refscene.storage.documents import MOST_DEPTH

_STRING = r""""(?:[^"\\]|\\.?)*+(?:"|$)|'(?:[^'\\\n]|\\.?)*+'?"""
_COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?|#[^\n]*+"
"""A comment. One that is left open runs to the end, as a string does, so that no text is scanned twice."""
_START = re.compile(
    r"""(?:"(?P<label>[\w.]{1,80})"\s*+:\s*+)?(?P<brace>(?:\[\s*+(?=\{\s*+"))?\{)"""
    r"""(?=\s*+(?://|/\*|#|["']?[\w.$ -]{1,80}+["']?\s*+:))"""
)
"""The start of an object, or of a list of them. `label` is its name in an enclosing object that is broken."""
_TOKEN = re.compile(
    rf"""{_STRING}|{_COMMENT}|[{{}}\[\]]|(?P<bare>(?<=:) *+\d++(?:,\d++)++[^,}}\]\n]*+"""
    r"""|[^\s{}\[\]:,"'#](?:\([^(){}"\n]{0,80}+\)|(?!//|/\*)[^{}\[\]:,"#\n])*+)""",
    re.DOTALL,
)
_LITERAL = re.compile(r"-?(0|[1-9]\d*+)(\.\d++)?([eE][-+]?\d++)?|true|false|null")
_REFUSAL = re.compile(
    r"\b(can ?not|can.t|unable|not (possible|able|enough)|impossible|insufficient|won.t|decline|refuse|no way|sorry"
    r"|do(n.t| not) (know|have))\b",
    re.IGNORECASE,
)
_TEXT_FIELDS = ("reply", "response", "result", "output", "completion", "answer", "content", "text")
"""The names under which a program's JSON output may hold a model's reply as text."""
_MOST_OBJECTS, _MOST_LOOSE_CHARACTERS, _MOST_SEARCHED = 200, 100_000, 1 << 20
_BROKEN = "it is not valid JSON"
CUT_OFF = Submission(outcome="cut_off", problem=f"{_BROKEN}: it was cut off before its answer was complete.")


def read_reply(text: str, keys: Collection[str], *, cut_off: bool = False) -> Submission:
    """Read the estimate or the rebuilt scene in a reply. Of several answers, the last that has a usable value counts.

    Args:
        text: The reply, or the contents of a file.
        keys: The keys of the scene's parameters.
        cut_off: Whether the reply is known to have been stopped, by a limit on its length or its time.
    """
    try:
        whole = json.loads(text, object_pairs_hook=with_repeats)
    except (ValueError, RecursionError):
        whole = None
    if isinstance(whole, dict):
        return _read_object(whole, text, keys)
    text, is_thinking = _without_thoughts(whole if isinstance(whole, str) else text)
    if len(text.strip()) > _MOST_SEARCHED:
        return Submission.unreadable(f"it is not valid JSON, and is longer than {_MOST_SEARCHED >> 20} MB.")
    text = _without_typesetting(text)
    try:
        found = list(_candidates(text, keys))
    except _TooMuch:
        return Submission.unreadable(
            f"it has over {_MOST_OBJECTS} JSON objects, or too much JSON that is not strict, to be searched."
        )
    answers = [(each, end) for each, end in found if each.outcome == "answered"]
    rest = text[answers[-1][1] :] if answers else text
    # What follows the last answer of a reply that was stopped may have been about to replace that answer.
    if is_thinking or (found and found[-1][0] is CUT_OFF) or (cut_off and (not answers or re.search(r"\w", rest))):
        return CUT_OFF
    listed = (
        read_estimate(values, keys)
        if (values := listed_values(text[max((end for _, end in found), default=0) :], keys))
        else None
    )
    if answers:
        last, notes = answers[-1][0], []
        if any((each.estimate, each.scene) != (last.estimate, last.scene) for each, _ in answers):
            notes.append(f"The reply holds {len(answers)} answers. The last counts.")
        if found[-1][0] is not last or (listed and not listed.estimate.items() <= last.estimate.items()):
            notes.append("What follows the answer that counts looks like another, but is no usable JSON answer.")
        return replace(last, notes=[*last.notes, *notes])
    # The lines of a broken object are not read as a list, since they could come from any part of it.
    if listed and not any((each.problem or "").startswith(_BROKEN) for each, _ in found):
        return listed
    if found:
        return found[-1][0]
    if _REFUSAL.search(text):
        return Submission(outcome="refused", problem="it declines to answer.")
    return Submission.unreadable(f'{_BROKEN}, and holds no answer such as {{"theta": {{"label.quantity": 1}}}}.')


def _without_thoughts(text: str) -> tuple[str, bool]:
    """Remove what stands in `<think>` tags, whose first opening a server may have left out. Say if one is left open."""
    *closed, last = text.split("</think>")
    kept = "".join(part.partition("<think>")[0] for part in closed if "<think>" in part)
    return kept + last, "<think>" in last


def _without_typesetting(text: str) -> str:
    """Undo LaTeX's escapes and curly quotes, in a reply whose JSON has them."""
    if re.search(r"""\\\{\s*+(\\text\{)?["“']""", text):
        text = re.sub(r"\\([{}_])", r"\1", re.sub(r"\\text(?:tt)?\{([^{}]*+)\}", r"\1", text))
    return re.sub("[“”]", '"', text) if re.search(r"\{\s*+“", text) else text


def _read_object(data: dict[str, Any], source: str, keys: Collection[str]) -> Submission:
    """Read a parsed object, whose JSON text is `source`."""
    # A package's manifest, which a command may print, has `bodies` too, but as a list of names.
    if isinstance(bodies := data.get("bodies"), list | tuple) and not any(isinstance(body, str) for body in bodies):
        return Submission(scene=source)
    found = read_estimate(data, keys)
    inner = next((data[name] for name in _TEXT_FIELDS if isinstance(data.get(name), str)), None)
    return read_reply(inner, keys) if inner is not None and found.outcome == "unreadable" else found


def _candidates(text: str, keys: Collection[str]) -> Iterator[tuple[Submission, int]]:
    """Read each outermost object that may be an answer, and say where it ends. A broken one's parts are tried."""
    topic = re.compile("|".join(["theta", "bodies", *{key.partition(".")[2] for key in keys}]), re.IGNORECASE)
    position, loose, scanned, is_open = 0, 0, 0, False
    latest: dict[str, Any] = {}
    for _ in range(_MOST_OBJECTS):
        if not (start := _START.search(text, position)):
            break
        begin = start.start("brace")
        end = _end_of_object(text, begin)
        position, source = begin + 1, text[begin:end]
        if (scanned := scanned + len(source)) > 4 * _MOST_SEARCHED:
            raise _TooMuch
        if not topic.search(source) and not topic.search(start["label"] or ""):
            continue
        if end is None:
            is_open = is_open or not latest or bool(re.search(r"\d", source))  # prose may quote half of the form
            continue
        try:
            try:
                data = json.loads(source, object_pairs_hook=with_repeats)
            except ValueError:
                if (loose := loose + len(source)) > _MOST_LOOSE_CHARACTERS:
                    raise _TooMuch from None
                data = _parse_loose(source)
                source = json.dumps(data)
        except (ValueError, RecursionError) as error:
            yield Submission.unreadable(f"{_BROKEN}: {str(error)[:200]}."), end
            continue
        position = end
        if isinstance(data, list):
            data = data[0] if len(data) == 1 and "value" not in data[0] else {"theta": data}
        data = {"intervals": data} if start["label"] == "intervals" else data
        if data.keys() == {"intervals"}:  # they belong to the answer before them
            data = latest | data
        elif (start["label"] or "theta").lower() not in WRAPPERS and "theta" not in data:
            continue  # a part of a broken object, which alone would be taken for the whole answer
        found = _read_object(data, source, keys)
        if found.outcome == "answered":
            latest, is_open = ({} if found.scene else data), False
        yield found, end
    else:
        raise _TooMuch
    if is_open:
        yield CUT_OFF, len(text)


class _TooMuch(Exception):
    """Raised when a reply has so many objects, or so much loose JSON, that its last answer would take long to find."""


def _end_of_object(text: str, begin: int) -> int | None:
    """Return the position after the object that opens at `begin`, or None if it never closes."""
    depth = 0
    for token in _TOKEN.finditer(text, begin):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if not depth:
            return token.end()
        if depth > MOST_DEPTH:
            break
    return None


def _parse_loose(source: str) -> Any:
    """Parse an object as JSON5, which allows comments and trailing commas, after quoting its bare keys and values."""
    import json5

    def quoted(token: re.Match[str]) -> str:
        if bare := (token["bare"] or "").strip():
            return bare if _LITERAL.fullmatch(bare) else json.dumps(bare)
        return "" if token[0].startswith("#") else token[0]

    return json5.loads(_TOKEN.sub(quoted, source), object_pairs_hook=with_repeats, strict=False)
