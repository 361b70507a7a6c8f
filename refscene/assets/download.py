"""Fetch one file over HTTP. It appears whole and with the right hash, or not at all."""

import http.client
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from refscene.errors import InputError
from refscene.storage.addresses import is_loopback
from refscene.storage.files import scratch_folder
from refscene.storage.hashing import hash_file

MOST_BYTES = 4 << 30
_TIMEOUT_S = 60
_ABSENT = (403, 404)
"""The HTTP statuses that mean a missing file. Object stores answer 403 for a file that they do not have."""


def download(address: str, name: str, folder: Path, sha256: str | None = None) -> bool:
    """Download `<address>/<name>` to `<folder>/<name>`. Return False if the server has no such file."""
    url, target = f"{address.rstrip('/')}/{urllib.parse.quote(name)}", folder / name
    with scratch_folder(folder) as scratch:
        try:
            is_local = is_loopback(urllib.parse.urlsplit(url).hostname)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({} if is_local else None))
            with opener.open(url, timeout=_TIMEOUT_S) as response, (scratch / "part").open("wb") as file:
                while chunk := response.read(1 << 20):
                    file.write(chunk)
                    if file.tell() + (response.length or 0) > MOST_BYTES:
                        raise InputError(f"{url} is larger than {MOST_BYTES >> 30} GB.")
                if response.length:
                    raise InputError(f"The download of {url} was cut, {response.length} bytes before its end.")
        except (OSError, ValueError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code in _ABSENT:
                return False
            raise InputError(f"{url} could not be fetched: {error}.") from error
        if sha256 and (found := hash_file(scratch / "part")) != sha256:
            raise InputError(f"{url} has the hash {found[:16]}, and the package's list has {sha256[:16]}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        (scratch / "part").replace(target)
    return True
