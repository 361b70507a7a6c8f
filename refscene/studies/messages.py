"""Put pictures, and a lab's tools and replies, into the form of Inspect's messages."""

import base64
import json
from collections.abc import Sequence

from inspect_ai.model import ChatMessage, ChatMessageTool, Content, ContentImage, ContentText
from inspect_ai.tool import ToolCall, ToolCallError, ToolInfo, ToolParams

from refscene.errors import LabError, shortened
from refscene.lab import Lab

_SHOWN = 300
"""How many characters of a tool's reply a study keeps. The lab's transcript has all of it."""


def picture(file: bytes) -> ContentImage:
    """Wrap the contents of a PNG or a JPEG file."""
    kind = "png" if file.startswith(b"\x89PNG") else "jpeg"
    return ContentImage(image=f"data:image/{kind};base64,{base64.b64encode(file).decode()}")


def tool_infos(lab: Lab) -> list[ToolInfo]:
    """Describe a lab's tools, as its MCP server does."""
    return [
        ToolInfo(name=name, description=description, parameters=ToolParams.model_validate(schema))
        for name, (description, schema) in lab.tools.items()
    ]


def answer_call(lab: Lab, call: ToolCall) -> ChatMessageTool:
    """Carry out a model's tool call, and return the reply or the refusal."""
    try:
        if call.parse_error:
            raise LabError(call.parse_error)
        result = lab.call(call.function, **call.arguments)
    except LabError as error:
        refusal = ToolCallError("unknown", str(error))
        return ChatMessageTool(content=str(error), tool_call_id=call.id, function=call.function, error=refusal)
    content: list[Content] = [ContentText(text=result.text), *([picture(result.image)] if result.image else [])]
    return ChatMessageTool(content=content, tool_call_id=call.id, function=call.function)


def conversation(messages: Sequence[ChatMessage], lab: Lab) -> str:
    """Write out what a model said and did in a lab."""
    lines = [f"--- the lab's session {lab.answer_file.parents[1].name}"]
    for message in messages:
        lines.append(f"<- {shortened(message.text, _SHOWN)}" if message.role == "tool" else message.text)
        calls = getattr(message, "tool_calls", None) or ()
        lines += [f"-> {call.function} {json.dumps(call.arguments, ensure_ascii=False)}" for call in calls]
    return "\n".join(filter(None, lines))
