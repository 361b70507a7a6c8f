"""The bodies of requests and replies, for OpenAI's chat completions and for its Responses API.

Everywhere else, messages and replies have the form of chat completions.
"""

import base64
import io
import json
from typing import Any

from PIL import Image

from refscene.scene.values import Array

Json = dict[str, Any]
_CLOSED = {"additionalProperties": False}
CUT_OFF = "cut_off"
"""The key that marks a reply's message as having been stopped by the limit on its tokens."""


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def image_part(rgb: Array) -> Json:
    """Encode an RGB image as a JPEG part of a chat message."""
    Image.fromarray(rgb).save(encoded := io.BytesIO(), "jpeg", quality=90)
    return {
        "type": "image_url",
        "image_url": {"url": "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()},
    }


def text_last(message: Json) -> Json:
    """Put a message's pictures first, and all its text in one last part, which refers to the pictures by number.

    Ollama makes a message of each part, and drops the earliest ones when its context is full. It keeps the last.
    """
    if isinstance(message["content"], str):
        return message
    pictures, lines = [], []
    for part in message["content"]:
        if part["type"] == "image_url":
            pictures.append(part)
        lines.append(part.get("text", f"[picture {len(pictures)}]"))
    return message | {"content": [*pictures, text_part("\n".join(lines))]}


def chat_body(messages: list[Json], tools: list[Json], *, as_schema: bool) -> Json:
    """Build a request for exactly one tool call. With `as_schema`, the call is asked for as schema-constrained text."""
    if not as_schema:
        functions = [{"type": "function", "function": tool} for tool in tools]
        return {"messages": messages, "tools": functions, "tool_choice": "required", "parallel_tool_calls": False}
    calls = [
        _object(tool={"type": "string", "enum": [tool["name"]]}, arguments=tool["parameters"] | _CLOSED)
        for tool in tools
    ]
    manual = 'Reply with one call, as {"call": {"tool": NAME, "arguments": {...}}}. The tools are: ' + json.dumps(tools)
    system, *others = messages
    schema = {"name": "tool_call", "schema": _object(call={"anyOf": calls})}  # OpenAI needs an object at the top
    return {
        "messages": [system | {"content": f"{system['content']}\n\n{manual}"}, *others],
        "response_format": {"type": "json_schema", "json_schema": schema},
    }


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), **_CLOSED}


def responses_body(chat: Json) -> Json:
    """Translate the body of a chat completions request for the Responses API."""

    def part(given: Json) -> Json:
        if given["type"] == "image_url":
            return {"type": "input_image", "image_url": given["image_url"]["url"], "detail": "auto"}
        return {"type": "input_text", "text": given["text"]}

    body = {"store": False, **chat}
    body["input"] = [
        message if isinstance(message["content"], str) else message | {"content": list(map(part, message["content"]))}
        for message in body.pop("messages")
    ]
    if "tools" in body:
        body["tools"] = [{"type": "function", **tool["function"], "strict": False} for tool in body["tools"]]
    if form := body.pop("response_format", None):
        body["text"] = {"format": {"type": form["type"], **form.get("json_schema", {})}}
    for name in ("max_tokens", "max_completion_tokens"):
        if name in body:
            body.setdefault("max_output_tokens", body.pop(name))
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {"effort": effort, **body.get("reasoning", {})}
    return body


def chat_message(reply: Json) -> Json | None:
    """Extract the message from a chat completion. Return None if a gateway reports its provider's failure there."""
    choice = {} if reply.get("error") else reply["choices"][0]
    if not choice or choice.get("error") or choice.get("finish_reason") == "error":
        return None
    return {**choice["message"], **({CUT_OFF: True} if choice.get("finish_reason") == "length" else {})}


def responses_message(reply: Json) -> Json | None:
    """Translate a reply of the Responses API to a chat message. Return None if it reports a failure."""
    if reply.get("error") or reply.get("status") == "failed":
        return None
    parts = [part for item in reply["output"] if item["type"] == "message" for part in item["content"]]
    is_cut_off = (reply.get("incomplete_details") or {}).get("reason") == "max_output_tokens"
    return {
        "content": "".join(part.get("text") or part.get("refusal") or "" for part in parts),
        "tool_calls": [{"function": item} for item in reply["output"] if item["type"] == "function_call"],
        **({CUT_OFF: True} if is_cut_off else {}),
    }


def with_call_from_text(message: Json) -> Json:
    """Turn the text of a schema-constrained reply into a tool call. A reply of another form is left as it is."""
    try:
        call = json.loads(message["content"])["call"]
        function = {"name": call["tool"], "arguments": call.get("arguments", {})}
    except (ValueError, LookupError, TypeError, RecursionError):
        return message
    return message | {"content": "", "tool_calls": [{"function": function}]}


def called(message: Json) -> tuple[str, Json]:
    """Return the name and the arguments of a message's one tool call. Any other message raises a `ValueError`."""
    if message.get(CUT_OFF):
        raise ValueError("The reply was cut off at its limit on tokens, max_completion_tokens. Be briefer.")
    calls = message.get("tool_calls") or []
    if not isinstance(calls, list) or len(calls) != 1:
        count = len(calls) if isinstance(calls, list) else "no"
        raise ValueError(
            f"Call exactly one tool. The reply had {count} calls: {str(message.get('content') or '')[:200]!r}"
        )
    try:
        name, arguments = (calls[0]["function"][key] for key in ("name", "arguments"))
        return str(name), {**(json.loads(arguments or "{}") if isinstance(arguments, str) else arguments)}
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(f"A call needs a name, and arguments that are a JSON object: {str(calls[0])[:300]}") from error
