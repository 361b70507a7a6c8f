"""Keep API keys out of every file, even when a server or a command repeats one."""

import json
import logging
import os
import re
import traceback
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_KEY_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|AUTHORIZATION)S?\d*([_-]|$)", re.IGNORECASE)
_SHORTEST = 8
"""The length below which a value is a stand-in such as `none`, which could occur in a reply by chance."""
_known: set[str] = set()


def hide_keys(more: Iterable[str | None] = ()) -> None:
    """Take note of the keys in the environment and in `more`, and keep them out of this process's logs from now on."""
    values = [*(value for name, value in os.environ.items() if _KEY_VARIABLE.search(name)), *filter(None, more)]
    keys = {key for value in values if len(key := value.strip()) >= _SHORTEST and not key.isdecimal()}
    if keys and not _known:
        make_record = logging.getLogRecordFactory()
        logging.setLogRecordFactory(lambda *args, **kwargs: _without_keys_in(make_record(*args, **kwargs)))
    _known.update(keys, (json.dumps(key)[1:-1] for key in keys))


def keys_among(pairs: Iterable[tuple[Any, Any]]) -> Iterator[str]:
    """Yield the texts that are named like keys, at any depth of these named values. A path or a `$NAME` is no key."""
    for name, value in pairs:
        if isinstance(value, Mapping):
            yield from keys_among(value.items())
        elif isinstance(value, str) and _KEY_VARIABLE.search(str(name)) and not value.startswith(("$", "/", "~")):
            yield value


def without_keys(text: str) -> str:
    """Replace each known key in a text with `[key]`."""
    for key in sorted(_known, key=len, reverse=True):
        text = text.replace(key, "[key]")
    return text


def _without_keys_in(record: logging.LogRecord) -> logging.LogRecord:
    try:
        message = record.getMessage()
    except (TypeError, ValueError):  # logging reports a bad format itself
        return record
    if record.exc_info:
        message += "\n" + "".join(traceback.format_exception(*record.exc_info))
    if (clean := without_keys(message)) != message:
        record.msg, record.args, record.exc_info = clean, (), None
    return record
