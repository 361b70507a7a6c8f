"""Serve the controllers' methods as HTTP routes, with their OpenAPI description."""

import hmac
import inspect
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from importlib import metadata
from typing import Any

from flask import Flask, request
from pydantic import ValidationError, create_model
from werkzeug.exceptions import HTTPException
from werkzeug.serving import ThreadedWSGIServer, WSGIRequestHandler

from refscene.episodes.extensions.server_routes import Controller, HttpRefusal
from refscene.errors import ActionError
from refscene.scene.problems import explain
from refscene.scene.values import Frozen

MOST_BYTES = 64 << 10
_LOOPBACK_NAMES = ["127.0.0.1", "localhost", "[::1]"]
_ENVELOPE = {
    "type": "object",
    "required": ["success", "msg", "data"],
    "properties": {"success": {"type": "boolean"}, "msg": {"type": "string"}, "data": {"type": ["object", "null"]}},
}
Run = Callable[[Callable[[], Any]], Any]


def make_app(controllers: Mapping[str, Controller], run: Run, host: str, token: str | None) -> Flask:
    """Make the Flask app that serves each marked method of each controller at `/<name>/<method>`.

    Args:
        controllers: The controllers, by name.
        run: A function that has a call made in the simulation's thread, and returns its result.
        host: The address that the server listens on.
        token: The bearer token that every request must carry, if there is one.
    """
    app = Flask("refscene", static_folder=None)
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES + 1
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
    if (request.content_length or 0) > MOST_BYTES or len(body := request.get_data()) > MOST_BYTES:
        raise HttpRefusal(413, f"A request may have {MOST_BYTES} bytes at most.")
    arguments = model.model_validate_json(body or b"{}")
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
        "responses": {"200": {"description": "Done", **reply}, "default": {"description": "HttpRefusal", **reply}},
    }


def _description(paths: dict[str, Any], has_token: bool) -> dict[str, Any]:
    security = {
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}],
    }
    info = {"title": "refscene", "version": metadata.version("refscene")}
    return {"openapi": "3.1.0", "info": info, "paths": paths, **(security if has_token else {})}


class Listener(ThreadedWSGIServer):
    """The HTTP server, which handles each connection in a thread of its own."""

    daemon_threads = False  # so that closing waits for the last replies


class LoggingHandler(WSGIRequestHandler):
    """A request handler that logs each request, and drops a connection that is silent for 10 s."""

    timeout = 10


class QuietHandler(LoggingHandler):
    """A request handler that logs nothing."""

    def log(self, *_: Any) -> None:
        pass
