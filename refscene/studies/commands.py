"""Run a user's command on a fresh copy of one package, in one of Inspect's sandboxes, and collect its answer."""

import asyncio
import json
from contextlib import ExitStack, suppress
from pathlib import Path

from inspect_ai.model import ChatMessageAssistant, ModelOutput
from inspect_ai.solver import TaskState
from inspect_ai.util import OutputLimitExceededError, SandboxEnvironment, sandbox

from refscene.errors import shortened
from refscene.observe.package import MANIFEST
from refscene.scoring.replies import read_reply
from refscene.scoring.submission import Submission
from refscene.sets.task import ANSWER, LAB_URL, task_files
from refscene.storage.documents import MOST_BYTES
from refscene.studies.keys import without_keys
from refscene.studies.prompt import Request
from refscene.studies.store import Answer
from refscene.usd.confinement import LAYERS

_GRACE_S = 5
_RUNNER = f"""
unset PYTHON_DOTENV_DISABLED
timeout --kill-after={_GRACE_S} "$1" sh -c "$2" &
group=$!
trap 'kill -KILL -$group' TERM INT HUP
wait $group
status=$?
kill -KILL -$group 2>/dev/null
exit $status
"""
"""A script that runs a command under a time limit, and then ends whatever that command left running."""
_NOT_THE_AGENTS_FAULT = {75: "asked to be tried again", 126: "cannot be run", 127: "was not found"}
_LONGEST_OUTPUT = 20_000


async def ask_command(request: Request, state: TaskState, command: str, timeout_s: float, session: str) -> Answer:
    """Run a command in the sample's sandbox, and read its answer: a file, what it submitted, or what it printed.

    In a lab, a command that is run again has what is left of its budget, since it could have kept what it learnt.
    """
    if not request.open_lab:
        return await _run(request, state, command, timeout_s, {}, None)
    from refscene.lab.server import serving_on_loopback

    lab, serving = await asyncio.to_thread(request.open_lab, session=f"{session}-{state.epoch}"), ExitStack()
    try:
        address = serving.enter_context(serving_on_loopback(lab))
        return await _run(request, state, command, timeout_s, {LAB_URL: address}, lab.answer_file)
    finally:
        await asyncio.to_thread(serving.close)


async def _run(
    request: Request,
    state: TaskState,
    command: str,
    timeout_s: float,
    variables: dict[str, str],
    submitted: Path | None,
) -> Answer:
    box, package = sandbox(), request.package
    with box.no_events():  # type: ignore[attr-defined]  # Inspect would log the output as it is, with any key in it
        for name in (*package.manifest.files, MANIFEST):
            await box.write_file(name, (package.folder / name).read_bytes())
        for name, text in task_files([package], single=True).items():
            await box.write_file(name, text)
        status: int | None
        now = asyncio.get_running_loop().time
        deadline = now() + timeout_s
        try:
            done = await box.exec(
                ["sh", "-c", _RUNNER, "sh", f"{timeout_s:g}", command],
                timeout=int(timeout_s) + 3 * _GRACE_S,
                timeout_retry=False,
                env=variables,
            )
            status, printed, errors = done.returncode, without_keys(done.stdout), without_keys(done.stderr)
        except TimeoutError:
            status, printed, errors = 1, "", ""
        if status and now() >= deadline:
            status = None
        written = await _first_answer_file(box)
    if not written and submitted and submitted.is_file():
        written = "submitted", submitted.read_bytes()
    answer = _read(request, written, printed, status, errors)
    state.output = ModelOutput.from_content("command", answer.text)
    state.messages.append(ChatMessageAssistant(content=answer.text))
    return answer


async def _first_answer_file(box: SandboxEnvironment) -> tuple[str, bytes] | None:
    """Return the name and the contents of the file in which a command left its answer, if there is one."""
    for name in (ANSWER, *(f"scene{suffix}" for suffix in (".json", *LAYERS))):
        with suppress(OSError, OutputLimitExceededError):
            return name, (await box.read_file(name, text=False))[:MOST_BYTES]
    return None


def _read(request: Request, written: tuple[str, bytes] | None, printed: str, status: int | None, errors: str) -> Answer:
    """Read what a command left. Its `status` is None if its time ran out."""
    name, data = written or ("", b"")
    is_usd = name.endswith(tuple(LAYERS))
    text = "" if is_usd else without_keys(data.decode(json.detect_encoding(data), "replace"))
    sections = {
        name: text,
        "printed": shortened(printed, _LONGEST_OUTPUT),
        "errors": shortened(errors, _LONGEST_OUTPUT),
    }
    raw = "\n".join(f"--- {title}\n{part}" for title, part in sections.items() if part.strip())
    if is_usd:
        scene = without_keys(data.decode("latin-1")).encode("latin-1")  # which leaves every other byte as it is
        return Answer(text=raw, read=Submission(), scene_file=(name.removeprefix("scene"), scene))
    read = read_reply(text if written else printed, request.keys, cut_off=status is None)
    if read.outcome == "answered" or status == 0:
        return Answer(text=raw, read=read)
    last = f" It ended with: {shortened(errors.strip().splitlines()[-1], 300)}" if errors.strip() else ""
    if status in _NOT_THE_AGENTS_FAULT:
        return Answer.failed(f"The command {_NOT_THE_AGENTS_FAULT[status]}.{last}", raw)
    if status is None:
        return Answer(text=raw, read=Submission(outcome="cut_off", problem="The time ran out with no answer."))
    return Answer(text=raw, read=Submission(outcome="crashed", problem=f"The command's status was {status}.{last}"))
