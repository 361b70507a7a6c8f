"""Get an asset's files onto this machine, and check them against the package's own list of hashes."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from refscene.assets.config import Asset
from refscene.assets.download import MOST_BYTES, download
from refscene.errors import ConfigError, InputError, StageError
from refscene.storage.documents import read_json, read_text
from refscene.storage.files import scratch_folder, user_path
from refscene.storage.hashing import changed_files, hash_data, hash_file
from refscene.usd.confinement import LAYERS, confined_files

SUMS = "SHA256SUMS"
_BOM, _ROOTS = ".metadata/com.nvidia.simready.packaging.bom.json", ".metadata/com.nvidia.simready.root_usds.json"
_DEFINITION, _OWN_LICENCE = "com.nvidia.simready.packaging.json", ".metadata/LICENSE.txt"
_LICENCE = re.compile(r"(?i)(\.metadata/)?(licen[cs]e|copying)(\.txt|\.md)?")
_UNNEEDED = re.compile(r"(^|/)\.thumbs/|(^|/)source_assets/(?!.*\.mdl$)")
_SUM = re.compile(r"([0-9a-fA-F]{64}) [ *](.+)")
_MOST_FILES = 10_000


@dataclass(frozen=True)
class AssetPackage:
    """An asset's checked files on this machine, with its credit and its licence."""

    asset: Asset
    """The asset's config, with `usd` and `sha256` filled in."""
    folder: Path
    root: str
    """The path of the root layer in `folder`. It differs from `asset.usd` for a usdz archive, which is unpacked."""
    files: dict[str, str]
    credit: str
    licence_text: str


def open_package(name: str, asset: Asset, cache: Path) -> AssetPackage:
    """Find or download an asset's files, and check them. A remote package is fetched once, and later only hashed."""
    try:
        return _open(asset, cache / "packages")
    except (InputError, StageError, OSError, zipfile.BadZipFile) as error:
        raise ConfigError(f"assets.{name}: {error}") from error


def _open(asset: Asset, cache: Path) -> AssetPackage:
    remote, usd = asset.source.startswith(("http://", "https://")), asset.usd
    source = asset.source if remote else str(user_path(asset.source).resolve())
    folder = cache / hash_data(source)[:32] if remote else Path(source)
    if remote:
        _fetch(source, folder)
    elif folder.is_file():
        folder, usd = folder.parent, folder.name
    elif not folder.is_dir():
        raise InputError(f"{asset.source} is no file, folder or http(s) address.")
    listed = _listed_hashes(folder)
    if listed and (changed := changed_files(folder, listed)):
        raise InputError(f"{folder / changed[0]} is missing, or does not have the hash in the package's list.")
    usd = _safe_path(usd or _root(folder, listed))
    if not (folder / usd).is_file():
        raise InputError(f"{asset.source} has no file {usd}.")
    names = [p.relative_to(folder).as_posix() for p in (*folder.iterdir(), folder / _OWN_LICENCE) if p.is_file()]
    licence_files = sorted(name for name in names if _LICENCE.fullmatch(name))
    licence = _field(folder / _DEFINITION, "license")
    licence_text = "\n\n".join(read_text(folder / text).strip() for text in licence_files)
    if not (asset.credit or licence or licence_text):
        raise InputError("the package has no LICENSE file. Say who made it, and under which licence, in its `credit`.")
    if listed and usd not in listed:
        raise InputError(f"{usd} is not in the package's list of hashes.")
    given_usd = usd
    if usd.lower().endswith(".usdz"):
        (folder, usd), listed = _unpacked(folder / usd, cache), {}
    files = _needed_files(folder, usd, listed)
    digest = hash_data([files, licence, licence_text])
    if asset.sha256 not in (None, digest):
        raise InputError(f"its files have the hash {digest}, not the sha256 that is configured.")
    terms = f"the licence {licence}" if licence else "a licence of its own"
    credit = asset.credit or f"A piece of furniture in the background, under {terms}."
    pinned = asset.model_copy(update={"source": source, "usd": given_usd, "sha256": digest})
    return AssetPackage(pinned, folder, usd, files, credit, licence_text)


def _safe_path(name: str) -> str:
    """Normalise a path from a package, and refuse one that could lead out of the folder that it is joined to."""
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts or re.search(r"[\\:\0]", name):
        raise InputError(f"the package names the file {name!r}, which would lie outside its folder.")
    return str(path)


def _field(path: Path, key: str) -> object:
    try:
        data = read_json(path) if path.is_file() else {}
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from error
    return data.get(key) if isinstance(data, dict) else None


def _listed_hashes(folder: Path) -> dict[str, str]:
    """Read the files' hashes from a SimReady bill of materials or from `SHA256SUMS`. With neither, return none."""
    if (folder / _BOM).is_file():
        try:
            pairs = [
                (str(item["relative_path"]), str(item["hash"]["sha256"])) for item in read_json(folder / _BOM)["items"]
            ]
        except (KeyError, TypeError) as error:
            raise InputError(f"{_BOM} must have items, each with a relative_path and a sha256 hash.") from error
    elif (folder / SUMS).is_file():
        lines = [_SUM.fullmatch(line.strip()) for line in read_text(folder / SUMS).splitlines() if line.strip()]
        if not all(lines):
            raise InputError(f"each line of {SUMS} must be a hash, two spaces and a path.")
        pairs = [(line[2], line[1]) for line in lines if line]
    else:
        return {}
    if not 0 < len(pairs) <= _MOST_FILES:
        raise InputError(f"the package lists {len(pairs)} files; it may have from 1 to {_MOST_FILES}.")
    return {
        _safe_path(name): sha256.lower()
        for name, sha256 in pairs
        if not _UNNEEDED.search(name) and _safe_path(name) != SUMS
    }


def _fetch(address: str, folder: Path) -> None:
    """Download the files that are missing or changed.

    The list of hashes is kept only once all its files have come, so that a package that was refused is asked for anew.
    """
    with scratch_folder(folder) as scratch:
        try:
            known = _listed_hashes(folder)
        except InputError:  # the cached list is damaged, so it is fetched again
            known = {}
            for name in (_BOM, SUMS):
                (folder / name).unlink(missing_ok=True)
        if not known and download(address, _BOM, scratch):
            for name in (_DEFINITION, _ROOTS, _OWN_LICENCE):
                download(address, name, folder)
        elif not known and not download(address, SUMS, scratch):
            raise InputError(f"{address} has no list of hashes: neither {SUMS} nor {_BOM}. Give the package's folder.")
        listed = known or _listed_hashes(scratch)
        for name in changed_files(folder, listed):
            if not download(address, name, folder, listed[name]):
                raise InputError(f"{address} lists {name}, and does not have it.")
        for name in (_BOM, SUMS):
            if (scratch / name).exists():
                (folder / name).parent.mkdir(exist_ok=True)
                (scratch / name).replace(folder / name)


def _root(folder: Path, listed: dict[str, str]) -> str:
    """Return the root layer: the one that the metadata names, or else the only USD file at the package's top."""
    entries = _field(folder / _ROOTS, "entries")
    names = listed or [path.name for path in folder.iterdir()]
    found = (
        entries if isinstance(entries, list) else [n for n in names if "/" not in n and n.endswith((*LAYERS, ".usdz"))]
    )
    if len(found) != 1:
        raise InputError(f"the package has {len(found)} root layers. Name one in its `usd`.")
    return str(found[0])


def _unpacked(usdz: Path, cache: Path) -> tuple[Path, str]:
    """Unpack a usdz archive into the cache. Return its folder, and its first file, which is the root layer."""
    folder = cache / hash_file(usdz)[:32]
    with zipfile.ZipFile(usdz) as archive, scratch_folder(folder) as scratch:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if not members or sum(member.file_size for member in members) > MOST_BYTES:
            raise InputError(f"{usdz.name} is empty, or holds more than {MOST_BYTES >> 30} GB.")
        for member in members:
            target = folder / _safe_path(member.filename)
            target.parent.mkdir(parents=True, exist_ok=True)
            Path(archive.extract(member, scratch)).replace(target)
    return folder, _safe_path(members[0].filename)


def _needed_files(folder: Path, usd: str, listed: dict[str, str]) -> dict[str, str]:
    """Return the hashes of the files that the asset needs, and refuse it if one is missing.

    Every listed file counts, since a shader names files that USD does not see. With no list, those that the layers
    name count.
    """
    folder, names = folder.resolve(), set()
    for path in confined_files(folder / usd, folder, MOST_BYTES, shaders_anywhere=True):
        tiles = (
            sorted(path.parent.glob(path.name.replace("<UDIM>", "1[0-9][0-9][0-9]"))) if "<UDIM>" in path.name else []
        )
        for name in (file.relative_to(folder).as_posix() for file in tiles or [path]):
            if (folder / name).is_file() and (name in listed or not listed):
                names.add(name)
            elif not name.endswith(".mdl") and not _UNNEEDED.search(name):  # Isaac Sim has shaders of its own
                raise InputError(f"{usd} refers to {name}, which is missing from the package or from its list.")
    return listed or {name: hash_file(folder / name) for name in sorted(names)}
