"""A server's key. A config names the environment variable that holds it, and no message repeats either."""

import os
from typing import Annotated

from pydantic import AfterValidator

from refscene.errors import ConfigError


def _variable(name: str) -> str:
    if not (name.isidentifier() and name.isascii()):
        raise ConfigError("api_key_env is the name of an environment variable, and not the key itself.")
    return name


KeyVariable = Annotated[str, AfterValidator(_variable)]


def read_key(variable: str | None) -> str:
    key = os.environ.get(variable or "", "").strip()
    if variable and not (key and key.isascii() and key.isprintable()):
        raise ConfigError("The environment variable that api_key_env names is not set, or holds no key.")
    return key


def without_key(text: str, key: str) -> str:
    return text.replace(key, "[key]") if key else text
