"""Serve the controllers' methods as HTTP routes, with their OpenAPI description."""

import hmac
import inspect
import json
import logging
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from importlib import metadata
from typing import Any

from flask import Flask, Response, request
from pydantic import ValidationError, create_model
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask
from werkzeug.exceptions import HTTPException

from refscene.episodes.extensions.server_routes import Controller, HttpRefusal
from refscene.errors import ActionError
from refscene.scene.problems import explain
from refscene.scene.values import Frozen

MOST_BYTES = 64 << 10
_THREADS, _SILENCE_S = 16, 10
_LOOPBACK_NAMES = ["127.0.0.1", "localhost", "[::1]"]
_ENVELOPE = {
    "type": "object",
    "required": ["success", "msg", "data"],
    "properties": {"success": {"type": "boolean"}, "msg": {"type": "string"}, "data": {"type": ["object", "null"]}},
}
Run = Callable[[Callable[[], Any]], Any]


def make_app(controllers: Mapping[str, Controller], run: Run, host: str, token: str | None, logs: bool) -> Flask:
    """Make the Flask app that serves each marked method of each controller at `/<name>/<method>`.

    Args:
        controllers: The controllers, by name.
        run: A function that has a call made in the simulation's thread, and returns its result.
        host: The address that the server listens on.
        token: The bearer token that every request must carry, if there is one.
        logs: Whether each request is printed, with its reply's status.
    """
    app = Flask("refscene", static_folder=None)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    if not token:  # otherwise a web page could reach the server by pointing its own domain at this machine
        app.config["TRUSTED_HOSTS"] = [*_LOOPBACK_NAMES, host]
    paths = {}
    for group, controller in controllers.items():
        for name, method in inspect.getmembers(controller, lambda member: hasattr(member, "is_api")):
            path, model = f"/{group}/{name}", _arguments_of(method)
            view = partial(_call, run, method, model)
            app.add_url_rule(path, path, view, methods=["POST"], provide_automatic_options=False)
            paths[path] = {"post": _operation(group, method, model)}
    app.add_url_rule("/openapi.json", "openapi", partial(_description, paths, bool(token)))

    @app.before_request
    def admit() -> None:
        if token and not hmac.compare_digest(
            request.headers.get("Authorization", "").encode(), f"Bearer {token}".encode()
        ):
            raise HttpRefusal(401, "Send the token, as: Authorization: Bearer TOKEN")
        if "Origin" in request.headers:
            raise HttpRefusal(403, "Requests from web pages are refused.")

    @app.after_request
    def log(response: Response) -> Response:
        if logs:
            print(f"{request.method} {request.path!r} {response.status_code}", file=sys.stderr, flush=True)
        return response

    app.register_error_handler(Exception, _refusal)
    return app


def _arguments_of(method: Any) -> type[Frozen]:
    """Make the model that validates a request's body against a method's signature."""
    fields: dict[str, Any] = {
        name: (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(method).parameters.items()
    }
    return create_model(method.__name__, __base__=Frozen, **fields)


def _call(run: Run, method: Any, model: type[Frozen]) -> dict[str, Any]:
    arguments = model.model_validate_json(request.get_data() or b"{}")
    return {"success": True, "msg": "", "data": run(partial(method, **dict(arguments)))}


def _refusal(error: Exception) -> tuple[dict[str, Any], int]:
    """Turn an error into a reply and its HTTP status."""
    if isinstance(error, HttpRefusal):
        status, message = error.status, str(error)
    elif isinstance(error, ValidationError):
        status, message = 400, explain(error, "")
    elif isinstance(error, ActionError):
        status, message = 422, str(error)
    elif isinstance(error, HTTPException):
        status, message = error.code or 400, f"{error.name}. GET /openapi.json lists the routes."
    else:  # the error's text is not sent, because it could hold a path, and so the seed
        traceback.print_exception(error)
        status, message = 500, "The server failed. Its terminal says why."
    return {"success": False, "msg": message, "data": None}, status


def _operation(group: str, method: Any, model: type[Frozen]) -> dict[str, Any]:
    """Describe one route in OpenAPI's terms. The method's docstring is its summary."""
    reply, schema = {"content": {"application/json": {"schema": _ENVELOPE}}}, model.model_json_schema()
    return {
        "operationId": f"{group}_{method.__name__}",
        "tags": [group],
        "summary": method.__doc__,
        "requestBody": {"required": "required" in schema, "content": {"application/json": {"schema": schema}}},
        "responses": {"200": {"description": "Done", **reply}, "default": {"description": "Refusal", **reply}},
    }


def _description(paths: dict[str, Any], has_token: bool) -> dict[str, Any]:
    security = {
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}],
    }
    info = {"title": "refscene", "version": metadata.version("refscene")}
    return {"openapi": "3.1.0", "info": info, "paths": paths, **(security if has_token else {})}


class _JsonErrorTask(ErrorTask):
    """Waitress's answer to a request that is not valid HTTP, in the envelope of every other reply."""

    request: Any
    response_headers: list[tuple[str, str]]

    def execute(self) -> None:
        error = self.request.error
        body = json.dumps({"success": False, "msg": f"{error.reason}: {error.body[:200]}", "data": None}).encode()
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers += [("Content-Type", "application/json"), ("Connection", "close")]
        self.close_on_finish = True
        self.write(body)


class _Channel(HTTPChannel):
    error_task_class = _JsonErrorTask


class Listener:
    """Waitress, serving an app in the background. It passes on only whole requests, so no client can hold it up."""

    def __init__(self, app: Flask, bound: socket.socket) -> None:
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests are meant to wait for the simulation
        self._connections: dict[int, Any] = {}
        self._server: Any = create_server(
            app,
            self._connections,
            sockets=[bound],
            threads=_THREADS,
            max_request_body_size=MOST_BYTES + 1,
            max_request_header_size=MOST_BYTES,
            channel_timeout=_SILENCE_S,
            cleanup_interval=1,
            asyncore_use_poll=True,
            ident="refscene",
        )
        vars(self._server)["channel_class"] = _Channel
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Send the replies that are under way, and then drop every connection."""
        self._server.task_dispatcher.shutdown()
        self._server.trigger.pull_trigger(partial(wasyncore.close_all, self._connections))
        self._thread.join(_SILENCE_S)
