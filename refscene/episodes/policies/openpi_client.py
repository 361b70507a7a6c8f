"""A client for a policy server that speaks openpi's protocol."""

from typing import Annotated, Any
from urllib.parse import urlsplit

import numpy as np
from PIL import Image
from pydantic import Field

from refscene import extras
from refscene.episodes.policies.api_keys import KeyVariable, read_key, without_key
from refscene.episodes.policies.codec import pack, unpack
from refscene.errors import ActionError, ConfigError, InfrastructureError, RefsceneError
from refscene.scene.values import Array, Frozen, Positive
from refscene.storage.addresses import is_loopback

_MOST_BYTES = 64 << 20


class ServerAddress(Frozen):
    """The address of a policy server, its key, and how many real seconds to wait for it."""

    address: Annotated[str, Field(pattern=r"^wss?://")] = "ws://127.0.0.1:8000"
    api_key_env: KeyVariable | None = None
    """The name of the environment variable that holds the server's API key."""
    connect_timeout_s: Positive = 10.0
    reply_timeout_s: Positive = 30.0
    first_reply_timeout_s: Positive = 300.0
    """The wait for the very first reply, before which a server may load or compile its model."""


class ServerError(RefsceneError):
    """The policy server replied with an error."""


class _Misshapen(ActionError):
    """The policy server's reply has no actions of the expected shape."""


def padded(rgb: Array, size: tuple[int, int]) -> Array:
    """Scale an image to fit a width and a height, and centre it on black, as openpi's `resize_with_pad` does."""
    ratio = max(rgb.shape[1] / size[0], rgb.shape[0] / size[1])
    width, height = (max(1, int(side / ratio)) for side in rgb.shape[1::-1])
    canvas = Image.new("RGB", size)
    scaled = Image.fromarray(rgb).resize((width, height), Image.Resampling.BILINEAR)
    canvas.paste(scaled, ((size[0] - width) // 2, (size[1] - height) // 2))
    return np.asarray(canvas)


class Client:
    """A WebSocket connection to a policy server."""

    def __init__(self, config: ServerAddress) -> None:
        extras.require("episodes", "The openpi client")
        self._config, self._key = config, read_key(config.api_key_env)
        self._socket: Any = None
        self.is_warm = False

    def connect(self) -> None:
        """Open a new connection, and close any earlier one.

        The protocol has no reset, but a new connection at least holds no late reply from the last episode.
        """
        from websockets.exceptions import WebSocketException
        from websockets.sync.client import connect

        config = self._config
        if self._socket:
            self._socket.close()
        key = {"Authorization": f"Api-Key {self._key}"} if self._key else None
        try:
            self._socket = connect(
                config.address,
                proxy=None if is_loopback(urlsplit(config.address).hostname) else True,
                compression=None,
                additional_headers=key,
                open_timeout=config.connect_timeout_s,
                close_timeout=1,
                ping_interval=None,  # a server answers no ping while its model runs
                max_size=_MOST_BYTES,
            )
            self._socket.recv(config.connect_timeout_s)  # the server's metadata, which is not needed
        except (OSError, WebSocketException) as error:
            raise InfrastructureError(f"The policy server cannot be reached: {error}") from error

    def warm_up(self, request: dict[str, Any], width: int, used: int, rows: int | None = None) -> Array:
        """Make the first inference, as `infer` does. It may take long, and shows whether the request fits the server.

        Raises:
            ConfigError: The server refuses the request, or its actions have another shape.
        """
        try:
            return self.infer(request, width, used, rows)
        except (ServerError, _Misshapen) as error:
            sent = ", ".join(f"{key} {list(np.shape(value))}".removesuffix(" []") for key, value in request.items())
            raise ConfigError(
                f"The config does not fit the policy server. Its first request had: {sent}. {error}"
            ) from error

    def infer(self, request: dict[str, Any], width: int, used: int, rows: int | None = None) -> Array:
        """Send a request, and return the first rows of the chunk of actions in the reply.

        Args:
            request: The observation, in the server's layout.
            width: The number of entries that each row must have.
            used: The number of rows to return, at most.
            rows: The number of rows that the chunk must have, if that is fixed.
        """
        from websockets.exceptions import WebSocketException

        config = self._config
        timeout_s = (
            config.reply_timeout_s if self.is_warm else max(config.reply_timeout_s, config.first_reply_timeout_s)
        )
        try:
            self._socket.send(pack(request))
            reply = self._socket.recv(timeout_s)
        except TimeoutError as error:
            raise InfrastructureError(f"The policy server did not answer in {timeout_s:g} s.") from error
        except (OSError, WebSocketException) as error:
            raise InfrastructureError(
                without_key(f"The connection to the policy server was lost: {error}", self._key)
            ) from error
        if isinstance(reply, str):
            raise ServerError(f"The policy server says: {without_key(reply, self._key).strip()[-500:]}")
        try:
            chunk = np.asarray(unpack(reply)["actions"], dtype=float)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise _Misshapen(f"The server's reply has no array 'actions': {error!r}") from error
        if chunk.ndim != 2 or not len(chunk) or chunk.shape != (rows or len(chunk), width):
            raise _Misshapen(f"The server's actions have the shape {chunk.shape}, not ({rows or 'n'}, {width}).")
        self.is_warm = True
        if not np.isfinite(chunk[:used]).all():
            raise ActionError("The server's actions have NaN or an infinity.")
        return chunk[:used]
