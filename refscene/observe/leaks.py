"""The leak scan, which searches a written package for anything that is withheld.

Packages are written from the public scene alone, so the scan is a second line of defence. A number that the package
should hold is excused as many times as it should occur: it may equal a withheld value by chance, and refusing such
scenes would bias a set. Every other number is compared with the withheld values.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from refscene.checks.record import Check, none_of
from refscene.observe.bench.sheets import Clip
from refscene.observe.media import beyond_frames, has_metadata
from refscene.observe.package import CAMERAS, GEOMETRY, MANIFEST, PARAMETERS, TEXT, Manifest, Package
from refscene.scene.growth import stable_dump, stable_json
from refscene.scene.values import significant

_MARKERS = re.compile(
    r"seed|secret|private|hidden|held.?out|ground.?truth|validation|fingerprint|theta|θ|scene\.json|\.usd"
)
_HASH = re.compile(r"(?<![0-9a-f.])(?=\d*[a-f])(?!\d+e\d\d?\b)[0-9a-f]{12,}")
_NUMBER = re.compile(r"(?<![\d.])(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?")
_IN_A_NAME = re.compile(r"sha256|(?<=[A-Za-z_])(?<!\d[eE])\d{1,2}(?![\d.]?\d)|(?<![\d.])\d(?=-[A-Za-z])")
"""Digits that are part of a name, as in UR5, object_1 or 7-DoF."""
_IN_A_CREDIT = re.compile(r"(?<=[A-Za-z][- ])\d\.0\b|\b(?:19|20)\d\d\b|\b\d(?=[A-Z]-)|(?<=[A-Z]-)\d{2,3}\b")
"""Digits that a credit may hold: a licence's version, a year, or a product's name such as 2F-85."""
_SCALES = (1.0, 100.0, 1000.0, 0.001)
"""The changes of unit that could disguise a value: none, m to cm, m to mm or kg to g, and kg/m³ to g/cm³."""
_NO_CHANCE_DIGITS = 5
"""A number in the text with this many significant digits is never excused, since it cannot match by chance."""


def scan(folder: Path, package: Package, manifest: Manifest, withheld: Mapping[str, float], seed: int) -> Check:
    """Check a package's folder for leaks. `package` and `manifest` say what the folder should hold."""
    declared, images = _declared(package), [camera.image for camera in package.cameras.values()]
    clips = package.videos.sheet.clips.values() if package.videos else ()
    images += [clip.frames for clip in clips]
    films = {clip.camera.image: clip for clip in clips}
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if not path.is_dir()}
    files |= {f"{path.name}/": path for path in folder.rglob("*/") if not any(path.iterdir())}
    texts = {name: files[name].read_text("utf-8", "replace") for name in declared if name in files}
    texts["a file's name"] = " ".join(files)
    expected_hashes = {manifest.observation_sha256, manifest.protocol.sha256, *manifest.files.values()}
    expected_hashes |= set(map(str, package.public.protocol.rules.values()))
    numbers = [
        (name, token) for name, text in texts.items() for token in _numbers(text) - declared.get(name, Counter())
    ]
    return Check.of(
        "leaks",
        "the package holds nothing that is withheld",
        none_of(
            "unexpected_files",
            files.keys() ^ {*declared, *images, *films} | {n for n, p in files.items() if p.is_symlink()},
        ),
        none_of("unreadable_files", (name for name, text in texts.items() if "\ufffd" in text or "\0" in text)),
        none_of(
            "withheld_values",
            (f"{key} as {token} in {name}" for name, token in numbers for key in _matches(token, withheld)),
        ),
        none_of("seed", (name for name, token in numbers if token == str(seed))),
        none_of(
            "marker_words",
            (f"'{word}' in {name}" for name, text in texts.items() for word in _MARKERS.findall(text.lower())),
        ),
        none_of("foreign_hashes", (name for name, text in texts.items() if set(_HASH.findall(text)) - expected_hashes)),
        none_of("images_with_metadata", (name for name in images if name in files and has_metadata(files[name]))),
        *([none_of("videos_with_more", _faulty(films, files))] if films else []),
    )


def _faulty(films: Mapping[str, Clip], files: Mapping[str, Path]) -> Iterator[str]:
    for name, clip in films.items():
        if name in files and (extra := beyond_frames(files[name], clip.count, clip.fps)):
            yield f"{name} has {extra}"


def _numbers(text: str) -> Counter[str]:
    return Counter(_NUMBER.findall(_IN_A_NAME.sub(" ", _HASH.sub(" ", text))))


def _numbers_in_data(data: Any) -> Iterator[str]:
    """Yield every number in nested models and plain data, except those inside strings."""
    if isinstance(data, int | float):
        yield str(data)
    elif not isinstance(data, str) and data is not None:
        for value in data.values() if isinstance(data, Mapping) else data:
            yield from _numbers_in_data(value)


def _declared(package: Package) -> dict[str, Counter[str]]:
    """Map each text file of the package to the numbers that it should hold, with how often each should occur."""
    public, version = package.public, Manifest.model_fields["format_version"].default
    measures = [measure.digits for statement in package.statements for measure in statement.measures()]
    expected = {
        TEXT: [digits for digits in measures if len(digits.replace(".", "").strip("-0")) < _NO_CHANCE_DIGITS]
        + ["0"] * sum(_numbers(statement.template)["0"] for statement in package.statements),  # as in "z = 0"
        PARAMETERS: list(_numbers_in_data([version, package.disclosed])),
        CAMERAS: list(_numbers_in_data([version, package.cameras])),
        MANIFEST: [
            *_numbers_in_data([version, public.objects, public.protocol.rules]),
            *_IN_A_CREDIT.findall(" ".join(public.credits)),
        ],
    }
    expected |= {name: list(_numbers_in_data(stable_dump(sheet))) for name, sheet in package.sheets.items()}
    if evidence := package.evidence:
        expected |= {experiment.file: [evidence.table(name)] for name, experiment in evidence.sheet.experiments.items()}
    if package.geometry:
        expected[GEOMETRY] = [stable_json(package.geometry)]
    return {name: _numbers(" ".join(numbers)) for name, numbers in expected.items()}


def _matches(token: str, withheld: Mapping[str, float]) -> Iterator[str]:
    """Yield the keys of the withheld values that a number states, exactly or to two or more significant digits."""
    number = float(token)
    digits = len(token.lower().partition("e")[0].replace(".", "").lstrip("0"))
    precisions = {
        6,
        max(2, digits),
        max(2, len(f"{number:e}".partition("e")[0].replace(".", "").rstrip("0"))),
    }
    for key, value in withheld.items():
        if value and any(significant(abs(value) * s, p) == number for s in _SCALES for p in precisions):
            yield key
