"""Ask one of Inspect's models about a package."""

import asyncio
import contextvars
import re
import secrets
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from inspect_ai.model import (
    ChatMessageUser,
    Content,
    ContentText,
    GenerateConfig,
    Model,
    ModelAPI,
    ModelOutput,
    ResponseSchema,
    get_model,
)
from inspect_ai.solver import TaskState
from inspect_ai.util import JSONSchema
from pydantic import ValidationError

from refscene.errors import ConfigError, shortened
from refscene.scene.problems import explain
from refscene.scoring.replies import read_reply
from refscene.scoring.submission import Submission
from refscene.studies.keys import hide_keys, without_keys
from refscene.studies.messages import answer_call, conversation, picture, tool_infos
from refscene.studies.prompt import Request
from refscene.studies.store import Answer

_LONGEST_ERROR = 600
_TURNS_PER_EXPERIMENT, _FREE_TURNS = 2, 10
"""How long a conversation in a lab may be. Refused calls cost no budget, so its turns are limited too."""


class ProviderError(Exception):
    """A provider's error without any key. `retry` is the provider's own verdict on whether to try again."""

    def __init__(self, message: str, retry: Any) -> None:
        super().__init__(message)
        self.retry = retry


def open_model(name: str, base_url: str | None, options: Mapping[str, Any], arguments: Mapping[str, Any]) -> Model:
    """Open a model by its Inspect name. `options` go to `GenerateConfig`, and `arguments` to the provider."""
    try:
        config = GenerateConfig(**options)
    except ValidationError as error:
        raise ConfigError(f"The options of {name} are not valid: {explain(error, '')}") from error
    try:
        return get_model(name, base_url=base_url, config=config, memoize=False, **arguments)
    except Exception as error:  # each provider has errors of its own for a missing key, package or model
        raise ConfigError(f"The model {name} cannot be opened. {plain_message(error)}") from None


def plain_message(error: Exception) -> str:
    """Return the message of one of Inspect's errors on one line, without keys or the console's markup."""
    return without_keys(" ".join(re.sub(r"\[/?(bold|blue|red)\]", "", str(error)).split())).removeprefix("ERROR: ")


def guard(api: ModelAPI) -> None:
    """Make a provider hand Inspect only replies and errors that hold no key, and leave retries to Inspect alone.

    A provider writes its raw exchange into the current sample's log. So it is called in an empty context, in which
    there is no such sample.
    """
    if "generate" in vars(api):
        return
    hide_keys([api.api_key])
    generate, should_retry = api.generate, api.should_retry
    if hasattr(client := getattr(api, "client", None), "max_retries"):
        client.max_retries = 0  # type: ignore[union-attr]

    async def generate_without_keys(*args: Any, **kwargs: Any) -> ModelOutput:
        try:
            result = await asyncio.create_task(generate(*args, **kwargs), context=contextvars.Context())
            output = result[0] if isinstance(result, tuple) else result
            if isinstance(output, Exception):
                raise output
            text = output.model_dump_json()
            return output if without_keys(text) == text else ModelOutput.model_validate_json(without_keys(text))
        except Exception as error:
            clean = ProviderError(without_keys(f"{type(error).__name__}: {error}"), should_retry(error))
        raise clean  # outside the handler, so that the first error is not attached to it

    api.generate = generate_without_keys  # type: ignore[method-assign]
    api.should_retry = lambda ex: ex.retry if isinstance(ex, ProviderError) else should_retry(ex)  # type: ignore[method-assign]


def _answer_form(keys: Collection[str]) -> ResponseSchema:
    """Return the schema of an estimate of these keys with its intervals, in a form that servers can enforce."""

    def of_all(properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    number = {"type": "number"}
    values, intervals = (
        of_all(dict.fromkeys(keys, each)) for each in (number, of_all({"low": number, "high": number}))
    )
    schema = JSONSchema.model_validate(of_all({"theta": values, "intervals": intervals}))
    return ResponseSchema(name="estimate", json_schema=schema, strict=True)


async def ask_model(
    request: Request, state: TaskState, price: tuple[float, float] | None, *, structured: bool = False
) -> Answer:
    """Send a request to the task's model, and read its reply. In a lab, answer its tool calls until it has replied.

    Args:
        request: What to send.
        state: The sample's state, which gets the messages for Inspect's log.
        price: The price in USD of a million input tokens and of a million output tokens.
        structured: Whether the server is to hold an estimate to its JSON Schema.
    """
    model = get_model()
    guard(model.api)
    # The text comes last, since Ollama drops a message's first parts when its context is full.
    parts: list[Content] = [picture((request.package.folder / name).read_bytes()) for name in request.package.pictures]
    state.messages = [ChatMessageUser(content=[*parts, ContentText(text=request.text)] if parts else request.text)]
    # A conversation that is begun again remembers nothing, so it gets a whole budget.
    session = f"model-{secrets.token_hex(8)}"
    lab = await asyncio.to_thread(request.open_lab, session=session) if request.open_lab else None
    form = _answer_form(request.package.withheld) if structured and request.package.withheld and not lab else None
    outputs, turns = list[ModelOutput](), _TURNS_PER_EXPERIMENT * lab.budget_left + _FREE_TURNS if lab else 1
    tools, config = tool_infos(lab) if lab else [], GenerateConfig(response_schema=form)
    while True:
        try:
            output = state.output = await model.generate(state.messages, tools, config=config)
        except Exception as error:  # Inspect has tried again where that could help
            cause = error.__cause__ or error
            problem = " ".join(without_keys(str(cause) or repr(cause)).split())
            return _metered(Answer.failed(shortened(problem, _LONGEST_ERROR)), outputs, price)
        usage = output.usage
        is_too_long = not output.empty and output.stop_reason == "model_length" and not (usage and usage.output_tokens)
        if output.empty or is_too_long or (output.error and output.stop_reason != "content_filter"):
            what = "The prompt does not fit the model's context." if is_too_long else "The provider sent no reply."
            problem = f"{what} {output.error or output.completion}".strip()
            return _metered(Answer.failed(shortened(problem, _LONGEST_ERROR)), outputs, price)
        outputs.append(output)
        state.messages.append(output.message)
        if not (lab and output.message.tool_calls):
            break
        state.messages += [await asyncio.to_thread(answer_call, lab, call) for call in output.message.tool_calls]
        if len(outputs) == turns:
            break
    is_refusal = any(getattr(part, "refusal", False) for part in output.message.content)
    is_cut_off = output.stop_reason in ("max_tokens", "model_length") or bool(lab and output.message.tool_calls)
    read = read_reply(output.completion, request.keys, cut_off=is_cut_off)
    if read.outcome != "answered" and lab and lab.answer_file.is_file():
        read = read_reply(lab.answer_file.read_text("utf-8"), request.keys)
    if read.outcome != "answered" and (is_refusal or output.stop_reason == "content_filter"):
        read = Submission(outcome="refused", problem="The model or its provider's filter refused.")
    text = conversation(state.messages[1:], lab) if lab else output.completion
    return _metered(Answer(text=text, read=read, served_by=output.model), outputs, price)


def _metered(answer: Answer, outputs: Sequence[ModelOutput], price: tuple[float, float] | None) -> Answer:
    """Add the tokens and the cost of all the calls that led to an answer, if each of them stated its usage."""
    if not (usages := [output.usage for output in outputs if output.usage]) or len(usages) < len(outputs):
        return answer
    sent = sum(u.input_tokens + (u.input_tokens_cache_read or 0) + (u.input_tokens_cache_write or 0) for u in usages)
    # Some providers count reasoning in the total alone.
    received = max(sum(u.output_tokens for u in usages), sum(u.total_tokens for u in usages) - sent)
    costs = [usage.total_cost for usage in usages if usage.total_cost is not None]
    cost = (sent * price[0] + received * price[1]) / 1e6 if price else sum(costs) if len(costs) == len(usages) else None
    return answer.model_copy(update={"input_tokens": sent, "output_tokens": received, "cost_usd": cost})
