"""Describe a model or a command by all that can change its answers, so that no reply is reused for another."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from refscene.errors import ConfigError
from refscene.storage.files import user_path
from refscene.storage.hashing import hash_file
from refscene.studies.keys import hide_keys, keys_among, without_keys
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
    hide_keys(keys_among([*options.items(), *arguments.items()]))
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
    flags = (pair for pair in pairwise(words) if pair[0].startswith("-"))
    hide_keys(keys_among([*flags, *(word.partition("=")[::2] for word in words)]))
    scripts = _scripts(words)
    if sandbox == "local" and "cd" not in words and (relative := [s for s in scripts if not s.is_absolute()]):
        raise ConfigError(
            f"The command runs in a copy of each package, where there is no {relative[0]}. "
            f"Give its whole path: {relative[0].resolve()}"
        )
    settings = {"command": without_keys(command), "timeout_s": float(timeout_s), "sandbox": sandbox}
    hashes = {script.name: hash_file(script) for script in scripts}
    name = " ".join(Path(word).name if word.startswith("/") else word for word in map(without_keys, words))
    return Agent(name=name, kind="command", settings=settings | ({"scripts": hashes} if hashes else {}))


def _scripts(words: Sequence[str]) -> list[Path]:
    """Find the scripts among a command's words: files with a script's suffix, and those that start with `#!`."""
    parts = (os.path.expandvars(part) for word in words for part in re.split(r"[;&|<>()]", word))
    paths = [user_path(part) if part.startswith("~") else Path(part) for part in parts if 0 < len(part.encode()) < 256]

    def is_script(path: Path) -> bool:
        if path.suffix in _SCRIPTS or not (path.is_absolute() and os.access(path, os.X_OK | os.R_OK)):
            return path.suffix in _SCRIPTS
        with path.open("rb") as file:
            return file.read(2) == b"#!"

    return [path for path in paths if path.is_file() and is_script(path)]
