"""Encode and decode msgpack with NumPy arrays, in openpi's layout. Decoding never runs anything in a message."""

from typing import Any

import msgpack
import numpy as np

_NUMERIC_KINDS = "biuf"


def pack(data: Any) -> bytes:
    return msgpack.packb(data, default=_encode)


def unpack(message: bytes) -> Any:
    return msgpack.unpackb(message, object_hook=_decode)


def _encode(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in _NUMERIC_KINDS:
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}
    if hasattr(value, "tolist"):  # such as a tensor
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is neither numbers nor text")


def _decode(entries: dict[Any, Any]) -> Any:
    if b"__ndarray__" not in entries:
        return entries[b"data"] if b"__npgeneric__" in entries else entries
    kind = np.dtype(entries[b"dtype"])
    if kind.kind not in _NUMERIC_KINDS:
        raise ValueError(f"an array of {kind} is not numbers")
    return np.frombuffer(entries[b"data"], kind).reshape(entries[b"shape"]).copy()
