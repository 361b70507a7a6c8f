"""Serve a lab over the Model Context Protocol, on standard input and output or on loopback HTTP."""

import base64
import math
import secrets
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from refscene.errors import ConfigError, LabError
from refscene.lab.session import Lab, Result
from refscene.lab.transcript import BUSY

_INSTRUCTIONS = (
    "A laboratory for one simulated scene, whose physical parameters you are to estimate. Call `look` first. Make "
    "experiments within your budget, one call at a time, and then call `submit`."
)
_TICK_S = {"measurements": 1.0, "frames": 3.0, "both": 3.0}
"""An experiment's reply waits for the next multiple of this time, since the time that it takes depends on θ."""
_FAILED = "The lab failed, and the call cost nothing. Tell whoever runs it."
_MOST_BYTES = 1 << 20


def mcp_server(lab: Lab) -> Server[Any]:
    """Wrap a lab's tools as an MCP server."""
    turn = anyio.Lock()

    async def list_tools(context: Any, parameters: Any) -> types.ListToolsResult:
        described = lab.tools.items()
        return types.ListToolsResult(
            tools=[types.Tool(name=n, description=d, input_schema=s) for n, (d, s) in described]
        )

    async def call_tool(context: Any, parameters: types.CallToolRequestParams) -> types.CallToolResult:
        if turn.locked():
            return _refusal(BUSY)
        with anyio.CancelScope(shield=True):  # a client that cancels must not learn when the work ended
            async with turn:
                reply = await _timed(lab, parameters.name, parameters.arguments or {})
        return reply

    return Server("refscene-lab", instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool)


async def _timed(lab: Lab, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
    start = anyio.current_time()
    try:
        result = await anyio.to_thread.run_sync(lambda: lab.call(tool, **arguments))
    except LabError as error:
        return _refusal(str(error))
    except Exception as error:  # its message could quote θ, and a client on stdio reads our standard error
        print(f"The tool {tool} raised {type(error).__name__}.", file=sys.stderr)
        return _refusal(_FAILED)
    if tool != "recall" and "experiment" in result.data:
        tick = _TICK_S[arguments.get("returns", "measurements")]
        await anyio.sleep_until(start + tick * math.ceil((anyio.current_time() - start) / tick))
    return _reply(result)


def _reply(result: Result) -> types.CallToolResult:
    content: list[Any] = [types.TextContent(text=result.text)]
    if result.image:
        content.append(types.ImageContent(data=base64.b64encode(result.image).decode(), mime_type="image/jpeg"))
    return types.CallToolResult(content=content)


def _refusal(message: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=message)], is_error=True)


def serve_on_stdio(lab: Lab) -> None:
    """Serve one client until it closes our standard input."""

    async def run() -> None:
        server = mcp_server(lab)
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)


@contextmanager
def serving_on_loopback(lab: Lab, port: int = 0) -> Iterator[str]:
    """Serve a lab from a thread, and yield its address. Port 0 is any that is free.

    The address ends in a random word, so that no other agent or user of the machine can spend this lab's budget.
    """
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise ConfigError(f"Port {port} cannot be used: {error}. Choose another, or 0 for any.") from error
    path = f"/mcp/{secrets.token_urlsafe(16)}"
    options = {"json_response": True, "stateless_http": True, "max_request_body_size": _MOST_BYTES}
    app = mcp_server(lab).streamable_http_app(streamable_http_path=path, **options)  # type: ignore[arg-type]
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="error", timeout_graceful_shutdown=5))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    with listener:
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        finally:
            server.should_exit = True
            thread.join()
