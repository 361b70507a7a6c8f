"""Describe a model or a command by all that can change its answers, so that no reply is reused for another."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from refscene.errors import ConfigError
from refscene.storage.hashing import hash_file
from refscene.studies.keys import without_keys
from refscene.studies.prompt import Template
from refscene.studies.store import Agent

RETRIES, TIMEOUT_S, PARALLEL_CALLS = 3, 600.0, 8
_CONNECTION = {"max_retries", "timeout", "attempt_timeout", "max_connections", "adaptive_connections", "api_key"}
"""The options and arguments of a model that do not change what it is asked."""
_SCRIPTS = (".py", ".sh", ".js", ".ts", ".R", ".jl")


@dataclass(frozen=True)
class Connection:
    """How models are reached and commands are run. `evaluate` describes each field."""

    base_url: str | None
    options: Mapping[str, Any]
    model_args: Mapping[str, Any]
    prices: Mapping[str, tuple[float, float]]
    timeout_s: float
    retries: int
    parallel: int | None
    commands: Mapping[str, str]
    """Each command as it was typed, by its agent's hash. The study's own copy has its keys taken out."""


def model_agent(
    name: str, template: Template, base_url: str | None, options: Mapping[str, Any], arguments: Mapping[str, Any]
) -> Agent:
    """Describe one of Inspect's models, with its prompt, its `GenerateConfig` options and its provider's arguments."""
    if "/" not in name:
        raise ConfigError(f"A model's name is PROVIDER/MODEL, such as openai/{name} or ollama/{name}.")
    address = urlsplit(base_url or "")
    if address.username or address.query or without_keys(given := repr([base_url, options, arguments])) != given:
        raise ConfigError("A model's address and options are stored in the study. Give its key in the environment.")
    chosen = {key: value for key, value in {**options, **arguments}.items() if key not in _CONNECTION}
    settings = {"model": name, "prompt_sha256": template.sha256, **({"base_url": base_url} if base_url else {})}
    return Agent(name=name, kind="model", settings=settings | chosen)


def command_agent(command: str, timeout_s: float, sandbox: str) -> Agent:
    """Describe a command, with its time limit, its sandbox, and the contents of the scripts that it names."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ConfigError(f"The command {without_keys(command)} cannot be read: {error}.") from error
    if not words:
        raise ConfigError("The command is empty.")
    scripts = [Path(word) for word in words if word.endswith(_SCRIPTS) and len(word) < 256 and Path(word).is_file()]
    if sandbox == "local" and "cd" not in words and (relative := [s for s in scripts if not s.is_absolute()]):
        raise ConfigError(
            f"The command runs in a copy of each package, where there is no {relative[0]}. "
            f"Give its whole path: {relative[0].resolve()}"
        )
    settings = {"command": without_keys(command), "timeout_s": float(timeout_s), "sandbox": sandbox}
    hashes = {script.name: hash_file(script) for script in scripts}
    name = " ".join(Path(word).name if word.startswith("/") else word for word in words)
    return Agent(name=without_keys(name), kind="command", settings=settings | ({"scripts": hashes} if hashes else {}))
