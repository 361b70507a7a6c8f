"""A planner that asks a model behind an endpoint. Each decision is one request, which holds all the model needs."""

import json
from typing import Any

from refscene.agent.chat import CONNECTION, Chat, Endpoint
from refscene.agent.chat_formats import called, image_part, text_part
from refscene.agent.planner import Call, Malformed, Planner, PlannerConfig, Situation
from refscene.episodes.stereotype import register_config, register_model
from refscene.scene.growth import stable_dump

_NOTE = {"type": "string", "description": "Why, and what you want to remember. You will be shown it again."}


@register_config("endpoint")
class EndpointConfig(PlannerConfig, Endpoint):
    """The config of `planner=endpoint`: a model behind OpenAI's API, with images and tool calls.

    Raises:
        ConfigError: The address is not a plain HTTP or HTTPS URL.

    Examples:
        >>> from refscene.agent import EndpointConfig
        >>> planner = EndpointConfig(
        ...     address="http://127.0.0.1:8080/v1", model="my-model", options={"reasoning_effort": "high"}
        ... )
        >>> planner.identity()["options"]
        {'reasoning_effort': 'high'}
    """

    pictures: bool = True
    """Whether the model is sent the cameras' pictures. A model that reads only text must rely on the queries."""

    @property
    def sees(self) -> bool:  # type: ignore[override]
        """Whether pictures must be rendered for each decision."""
        return self.pictures

    def identity(self) -> dict[str, Any]:
        """Return the fields that go into a harness's hash: all but the API key, timeout, retries and prices."""
        return {key: value for key, value in stable_dump(self).items() if key not in CONNECTION}


@register_model("endpoint")
class EndpointPlanner(Planner):
    """A planner that sends each situation to a model, and returns the model's tool call."""

    def __init__(self, config: EndpointConfig) -> None:
        super().__init__(config)
        self._chat = Chat(config)
        self.usage = self._chat.usage

    def decide(self, situation: Situation) -> Call:
        turns = [
            {
                "time_s": turn.time_s,
                "tool": turn.call.tool,
                "arguments": turn.call.arguments,
                "note": turn.call.note,
                "result": turn.result,
            }
            for turn in situation.turns
        ]
        parts = [
            text_part(
                f"Task: {situation.instruction}\n"
                f"Your latest calls: {json.dumps(turns)}\nState: {json.dumps(situation.state)}"
            )
        ]
        for picture in situation.pictures:
            size = "{} by {}".format(*picture.rgb.shape[1::-1])
            parts += [text_part(f"Camera {picture.camera} at {picture.time_s:.2f} s, {size}:"), image_part(picture.rgb)]
        if situation.repair:
            parts.append(
                text_part(f"Your last reply could not be used. You have one chance to mend it. {situation.repair}")
            )
        messages: list[dict[str, Any]] = [
            {"role": "system", "content": situation.prompt},
            {"role": "user", "content": parts},
        ]
        reply = self._chat.ask(messages, list(map(_with_note, situation.tools)))
        try:
            name, arguments = called(reply)
        except ValueError as error:
            raise Malformed(str(error)) from error
        note = arguments.pop("note", "") or reply.get("content") or ""
        return Call(name, arguments, str(note))


def _with_note(tool: dict[str, Any]) -> dict[str, Any]:
    """Add the optional parameter `note` to a tool's description."""
    parameters = tool["parameters"]
    return tool | {"parameters": parameters | {"properties": {"note": _NOTE, **parameters["properties"]}}}
