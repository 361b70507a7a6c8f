"""Read a server's API key from the environment variable that a config names. No message repeats the key or the name."""

import os
from typing import Annotated

from pydantic import AfterValidator

from refscene.errors import ConfigError


def _variable(name: str) -> str:
    if not (name.isidentifier() and name.isascii()):
        raise ConfigError("api_key_env is the name of an environment variable, and not the key itself.")
    return name


KeyVariable = Annotated[str, AfterValidator(_variable)]
"""The type of a config field that names the environment variable that holds a key."""


def read_key(variable: str | None) -> str:
    """Return the key in an environment variable, or an empty string if no variable is named."""
    key = os.environ.get(variable or "", "").strip()
    if variable and not (key and key.isascii() and key.isprintable()):
        raise ConfigError("The environment variable that api_key_env names is not set, or holds no key.")
    return key


def without_key(text: str, key: str) -> str:
    """Replace every occurrence of a key in some text with `[key]`."""
    return text.replace(key, "[key]") if key else text
