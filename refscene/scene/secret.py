"""The private key of a held-out set. Without it, whoever guesses a seed can compute its θ."""

import hashlib
import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from refscene.errors import ConfigError
from refscene.storage.files import owner_only, scratch_folder, write_text

_BYTES = 16
_KEY = re.compile(rf"[0-9a-fA-F]{{{2 * _BYTES}}}")


@dataclass(frozen=True)
class Secret:
    """A private key, and the file that holds it as hexadecimal text."""

    path: Path
    key: bytes = field(repr=False)

    @classmethod
    def create(cls, path: Path) -> "Secret":
        """Write a new random key to a file that only its owner can read. An existing file is a `ConfigError`."""
        secret = cls(path, secrets.token_bytes(_BYTES))
        with scratch_folder(path.parent) as scratch, owner_only():
            write_text(scratch / "key", secret.key.hex() + "\n")
            try:
                os.link(scratch / "key", path)  # unlike a rename, this replaces nothing
            except FileExistsError as error:
                raise ConfigError(f"{path} exists, and a key is never overwritten. Choose another path.") from error
        return secret

    @classmethod
    def read(cls, path: Path) -> "Secret":
        """Read a key file. A file that is unreadable or holds no key is a `ConfigError`."""
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(1024).strip()
        except OSError as error:
            raise ConfigError(
                f"secret_file={path} cannot be read: {error.strerror}. Every job needs it, at this path."
            ) from error
        if not _KEY.fullmatch(text):
            raise ConfigError(
                f"secret_file={path} is not a key: that is {2 * _BYTES} hexadecimal digits, as UTF-8 text. "
                "refscene keygen PATH writes one."
            )
        return cls(path, bytes.fromhex(text))

    @property
    def fingerprint(self) -> str:
        """A short public identifier that tells keys apart without revealing them."""
        return self.derive("fingerprint").hex()[:16]

    def derive(self, purpose: str) -> bytes:
        """Derive 32 bytes for one purpose. They reveal neither the key nor the bytes of another purpose."""
        return hmac.digest(self.key, purpose.encode(), hashlib.sha256)
