"""A client for an endpoint that speaks OpenAI's chat completions or its Responses API."""

import json
import queue
import threading
import urllib.request
from collections import Counter
from contextlib import suppress
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field

from refscene import extras
from refscene.agent import chat_formats as formats
from refscene.episodes.policies.api_keys import KeyVariable, read_key, without_key
from refscene.errors import ConfigError, InfrastructureError
from refscene.scene.values import Frozen, NonNegative, Positive
from refscene.storage.addresses import is_loopback

_MOST_BYTES = 8 << 20
_RETRIED = (408, 429, 500, 502, 503, 504, 529)
_MOST_WAIT_S = 60
_RESERVED_KEYS = {"model", "messages", "tools", "stream"}
_OPTIONAL_KEYS = ("parallel_tool_calls", "tool_choice")
"""The keys that this client adds to a request, and that some servers refuse."""
CONNECTION = {"api_key_env", "timeout_s", "retries", "backoff_s", "usd_per_million_tokens"}
"""The fields of `Endpoint` that do not change what the model is asked, and so are left out of hashes."""


def _base_address(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
        raise ConfigError("An endpoint's address is like http://127.0.0.1:8080/v1. Its key belongs in api_key_env.")
    return address.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")


def _extra_options(options: dict[str, Any]) -> dict[str, Any]:
    if taken := options.keys() & _RESERVED_KEYS:
        raise ValueError(f"{min(taken)} is not an option")
    return {name: value for name, value in options.items() if value is not None or name in _OPTIONAL_KEYS}


class Endpoint(Frozen):
    """The address of an endpoint with OpenAI's API, the model to ask there, and how failed requests are retried."""

    address: Annotated[str, AfterValidator(_base_address)]
    """The base URL, such as `http://127.0.0.1:8080/v1`, with no credentials and no query."""
    model: str
    """The name of the model, as the endpoint knows it."""
    api_key_env: KeyVariable | None = None
    """The environment variable that holds the API key. The key itself is never stored or printed."""
    timeout_s: Annotated[Positive, Field(le=3600)] = 120.0
    """How long one request may take in all, in seconds."""
    retries: Annotated[int, Field(strict=True, ge=0, le=10)] = 3
    """How often a request is sent again after no answer, a provider's failure, or a status such as 429 or 503."""
    backoff_s: NonNegative = 1.0
    """The pause before the first retry, in seconds. It doubles each time, and no pause exceeds 60 s."""
    options: Annotated[dict[str, Any], AfterValidator(_extra_options)] = {"max_completion_tokens": 6144}
    """More keys for the body of each request, such as `reasoning_effort`. A key that is null is left out."""
    usd_per_million_tokens: tuple[NonNegative, NonNegative] | None = None
    """The prices of prompt tokens and of completion tokens, from which `cost_usd` is counted."""
    api: Literal["chat", "responses"] = "chat"
    """Whether to use chat completions or the Responses API. A server that asks for the second gets it anyway."""
    calling: Literal["tools", "schema"] = "tools"
    """Whether to offer tools, or to ask for the call as schema-constrained output, which small models do better."""


def _pause(seconds: float) -> None:
    threading.Event().wait(seconds)


class Chat:
    """A client for one endpoint, which retries failed requests and totals its requests, tokens and cost in `usage`."""

    def __init__(self, endpoint: Endpoint) -> None:
        extras.require("episodes", "A model's endpoint")
        self._endpoint, self._key = endpoint, read_key(endpoint.api_key_env)
        self.usage: dict[str, float] = Counter[str]()  # type: ignore[assignment]
        self._api, self._refused_keys = endpoint.api, set[str]()

    def ask(self, messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> dict[str, Any]:
        """Send the messages, asking the model to call one of the tools, and return the reply's message."""
        endpoint, as_schema = self._endpoint, self._endpoint.calling == "schema"
        body = formats.chat_body(list(map(formats.text_last, messages)), tools, as_schema=as_schema)
        message = self._post({"model": endpoint.model, **body, "stream": False, **endpoint.options})
        if message.get(formats.CUT_OFF):
            self.usage["cut_off_replies"] += 1
        return formats.with_call_from_text(message) if as_schema else message

    def _encoded(self, body: dict[str, Any]) -> bytes:
        kept = {key: value for key, value in body.items() if value is not None and key not in self._refused_keys}
        kept = formats.responses_body(kept) if self._api == "responses" else kept
        # A model may have written half of a surrogate pair, which a server would refuse when it comes back.
        return json.dumps(kept, ensure_ascii=False).encode(errors="replace")

    def _adapt_to(self, refusal: str, body: dict[str, Any]) -> bool:
        """Change later requests as a server's refusal asks, and count that in `usage`. Return whether anything changed.

        A key that the user has set is never dropped.
        """
        if self._api == "chat" and "/v1/responses" in refusal:
            self._api, self.usage["changed_to_responses_api"] = "responses", 1
            return True
        for key in _OPTIONAL_KEYS:
            if key in refusal and key in body and key not in (*self._refused_keys, *self._endpoint.options):
                self._refused_keys.add(key)
                self.usage[f"left_out_{key}"] = 1
                return True
        return False

    def _message(self, text: str) -> dict[str, Any] | None:
        """Extract the message from a reply's body. Return None if the body reports a provider's failure."""
        try:
            reply = json.loads(text)
            self._count(reply.get("usage"))
            return formats.responses_message(reply) if self._api == "responses" else formats.chat_message(reply)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            form = "response" if self._api == "responses" else "chat completion"
            raise InfrastructureError(f"The endpoint's reply is no {form}: {text[:300]}") from error

    def _count(self, usage: Any) -> None:
        kinds = (
            ("input_tokens", "output_tokens") if self._api == "responses" else ("prompt_tokens", "completion_tokens")
        )
        tokens: list[Any] = [usage.get(kind) for kind in kinds] if isinstance(usage, dict) else []
        if not (tokens and all(type(count) is int and 0 <= count < 10**12 for count in tokens)):
            self.usage["unmetered_replies"] += 1
            return
        self.usage["prompt_tokens"] += tokens[0]
        self.usage["completion_tokens"] += tokens[1]
        if prices := self._endpoint.usd_per_million_tokens:
            self.usage["cost_usd"] += (tokens[0] * prices[0] + tokens[1] * prices[1]) / 1e6

    def _post(self, body: dict[str, Any]) -> dict[str, Any]:
        endpoint, pause_s = self._endpoint, 0.0
        for attempt in range(endpoint.retries + 1):
            _pause(min(pause_s, _MOST_WAIT_S))
            self.usage["requests"] += 1
            status, text, retry_after_s = self._attempt(self._encoded(body))
            if status in (400, 404, 422) and self._adapt_to(text, body):
                return self._post(body)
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
        address = f"{endpoint.address}/{'responses' if self._api == 'responses' else 'chat/completions'}"

        def send() -> None:
            try:
                with _pool(address, retries=False, timeout=2 * endpoint.timeout_s) as pool:
                    reply = pool.request("POST", address, body=body, headers=headers, preload_content=False)
                    text, retry_after_s = reply.read(_MOST_BYTES) + reply.read(1), 0.0
                    with suppress(urllib3.exceptions.InvalidHeader):
                        retry_after_s = urllib3.Retry().get_retry_after(reply) or 0.0
                    answers.put((reply.status, text.decode(errors="replace"), retry_after_s))
            except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
                answers.put((0, f"cannot be reached: {error}", 0))

        # A socket's timeout starts again with each byte, so a reply that trickles needs a limit from outside.
        threading.Thread(target=send, daemon=True).start()
        try:
            status, text, retry_after_s = answers.get(timeout=endpoint.timeout_s)
        except queue.Empty:
            return 0, f"did not answer in {endpoint.timeout_s:g} s.", 0
        return status, without_key(text, self._key), retry_after_s


def _pool(address: str, **options: Any) -> Any:
    """Make the connections for an address, through the proxy that `HTTPS_PROXY` or `HTTP_PROXY` names for it."""
    import urllib3

    parts = urlsplit(address)
    proxy = urllib.request.getproxies().get(parts.scheme)
    if not proxy or is_loopback(parts.hostname) or urllib.request.proxy_bypass(parts.netloc):
        return urllib3.PoolManager(**options)
    url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    headers = urllib3.make_headers(proxy_basic_auth=unquote(url.auth)) if url.auth else None
    return urllib3.ProxyManager(url._replace(auth=None).url, proxy_headers=headers, **options)
