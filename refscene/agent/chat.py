"""A client for an endpoint that speaks OpenAI's chat completions."""

import base64
import io
import json
import queue
import threading
from collections import Counter
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from PIL import Image
from pydantic import AfterValidator, Field

from refscene import extras
from refscene.episodes.policies.api_keys import KeyVariable, read_key, without_key
from refscene.errors import ConfigError, InfrastructureError
from refscene.scene.values import Array, Frozen, NonNegative, Positive

_MOST_BYTES = 8 << 20
_RETRIED = (408, 429, 500, 502, 503, 504)
_MOST_WAIT_S = 60
_RESERVED_KEYS = {"model", "messages", "tools", "stream"}
CONNECTION = {"api_key_env", "timeout_s", "retries", "backoff_s", "usd_per_million_tokens"}
"""The fields of `Endpoint` that do not change what the model is asked, and so are left out of hashes."""


def _base_address(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
        raise ConfigError("An endpoint's address is like http://127.0.0.1:8080/v1. Its key belongs in api_key_env.")
    return address.rstrip("/").removesuffix("/chat/completions")


def _extra_options(options: dict[str, Any]) -> dict[str, Any]:
    if taken := options.keys() & _RESERVED_KEYS:
        raise ValueError(f"{min(taken)} is not an option")
    return {name: value for name, value in options.items() if value is not None}


class Endpoint(Frozen):
    """The address of a chat completions endpoint, the model to ask there, and how failed requests are retried."""

    address: Annotated[str, AfterValidator(_base_address)]
    """The base URL, such as `http://127.0.0.1:8080/v1`, with no credentials and no query."""
    model: str
    """The name of the model, as the endpoint knows it."""
    api_key_env: KeyVariable | None = None
    """The environment variable that holds the API key. The key itself is never stored or printed."""
    timeout_s: Annotated[Positive, Field(le=3600)] = 120.0
    """How long one request may take in all, in seconds."""
    retries: Annotated[int, Field(strict=True, ge=0, le=10)] = 3
    """How often a request is sent again after no answer, a provider's failure, or 408, 429, 500 or 502 to 504."""
    backoff_s: NonNegative = 1.0
    """The pause before the first retry, in seconds. It doubles each time, and no pause exceeds 60 s."""
    options: Annotated[dict[str, Any], AfterValidator(_extra_options)] = {"max_completion_tokens": 6144}
    """More keys for the body of each request, such as `reasoning_effort`. A key that is null is left out."""
    usd_per_million_tokens: tuple[NonNegative, NonNegative] | None = None
    """The prices of prompt tokens and of completion tokens, from which `cost_usd` is counted."""


def _pause(seconds: float) -> None:
    threading.Event().wait(seconds)


def text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def image_part(rgb: Array) -> dict[str, Any]:
    """Encode an RGB image as a JPEG part of a chat message."""
    Image.fromarray(rgb).save(encoded := io.BytesIO(), "jpeg", quality=90)
    return {
        "type": "image_url",
        "image_url": {"url": "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()},
    }


class Chat:
    """A client for one endpoint, which retries failed requests and totals its requests, tokens and cost in `usage`."""

    def __init__(self, endpoint: Endpoint) -> None:
        extras.require("episodes", "A model's endpoint")
        self._endpoint, self._key = endpoint, read_key(endpoint.api_key_env)
        self.usage: dict[str, float] = Counter[str]()  # type: ignore[assignment]

    def ask(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> dict[str, Any]:
        """Send the messages, requiring the model to call one of the tools, and return the reply's message."""
        endpoint = self._endpoint
        functions = [{"type": "function", "function": tool} for tool in tools]
        body = {"model": endpoint.model, "messages": messages, "tools": functions, "tool_choice": "required"}
        # A model may have written half of a surrogate pair, which a server would refuse when it comes back.
        return self._post(
            json.dumps(body | {"stream": False} | endpoint.options, ensure_ascii=False).encode(errors="replace")
        )

    def _message(self, text: str) -> dict[str, Any] | None:
        """Extract the message from a reply's body. Return None if a gateway reports its provider's failure there."""
        try:
            reply = json.loads(text)
            self._count(reply.get("usage"))
            choice = {} if reply.get("error") else reply["choices"][0]
            failed = not choice or choice.get("error") or choice.get("finish_reason") == "error"
            return None if failed else {**choice["message"]}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise InfrastructureError(f"The endpoint's reply is no chat completion: {text[:300]}") from error

    def _count(self, usage: Any) -> None:
        tokens: list[Any] = (
            [usage.get(kind) for kind in ("prompt_tokens", "completion_tokens")] if isinstance(usage, dict) else []
        )
        if not (tokens and all(type(count) is int and 0 <= count < 10**12 for count in tokens)):
            self.usage["unmetered_replies"] += 1
            return
        self.usage["prompt_tokens"] += tokens[0]
        self.usage["completion_tokens"] += tokens[1]
        if prices := self._endpoint.usd_per_million_tokens:
            self.usage["cost_usd"] += (tokens[0] * prices[0] + tokens[1] * prices[1]) / 1e6

    def _post(self, body: bytes) -> dict[str, Any]:
        endpoint, pause_s = self._endpoint, 0.0
        for attempt in range(endpoint.retries + 1):
            _pause(min(pause_s, _MOST_WAIT_S))
            self.usage["requests"] += 1
            status, text, retry_after_s = self._attempt(body)
            if status == 200 and (message := self._message(text)) is not None:
                return message
            if status not in (0, 200, *_RETRIED):
                break
            pause_s = max(retry_after_s, endpoint.backoff_s * 2**attempt)
        what = f"answered {status}: {' '.join(text.split())[:300]}" if status else text
        attempts = f" ({attempt + 1} attempts)" if attempt else ""
        raise InfrastructureError(f"The endpoint {what}{attempts}")

    def _attempt(self, body: bytes) -> tuple[int, str, float]:
        """Send one request.

        Returns:
            The HTTP status, or 0 if there was no answer; the reply's text, with the API key removed; and the pause
            that the server asks for, in seconds.
        """
        import urllib3

        endpoint, answers = self._endpoint, queue.Queue[tuple[int, str, float]]()
        headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        address = f"{endpoint.address}/chat/completions"

        def send() -> None:
            try:
                with urllib3.PoolManager(retries=False, timeout=2 * endpoint.timeout_s) as pool:
                    reply = pool.request("POST", address, body=body, headers=headers, preload_content=False)
                    text, retry_after_s = reply.read(_MOST_BYTES) + reply.read(1), 0.0
                    with suppress(urllib3.exceptions.InvalidHeader):
                        retry_after_s = urllib3.Retry().get_retry_after(reply) or 0.0
                    answers.put((reply.status, text.decode(errors="replace"), retry_after_s))
            except (urllib3.exceptions.HTTPError, OSError) as error:
                answers.put((0, f"cannot be reached: {error}", 0))

        # A socket's timeout starts again with each byte, so a reply that trickles needs a limit from outside.
        threading.Thread(target=send, daemon=True).start()
        try:
            status, text, retry_after_s = answers.get(timeout=endpoint.timeout_s)
        except queue.Empty:
            return 0, f"did not answer in {endpoint.timeout_s:g} s.", 0
        return status, without_key(text, self._key), retry_after_s


def called(message: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return the name and the arguments of a message's one tool call. Any other message raises a `ValueError`."""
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
