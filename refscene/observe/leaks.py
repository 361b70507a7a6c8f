"""The leak scan: a second line of defence, behind writing packages from the public scene alone.

A number that the public scene declares is excused as often as it is declared, since it may equal a withheld
one by chance, and refusing such scenes would bias a set. Any other number is held against the withheld ones.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from PIL import Image

from refscene.checks.record import Check, none_of
from refscene.observe.package import FORMAT_VERSION, camera_entry
from refscene.observe.public import PublicScene
from refscene.scene.values import significant

_TEXT_FILES = ("base_text.md", "disclosed_parameters.json", "cameras.json", "manifest.json")
_MARKERS = re.compile(r"seed|secret|private|hidden|held.?out|ground.?truth|validation|theta|θ|scene\.json|\.usd")
_HASH = re.compile(r"\b[0-9a-f]{64}\b")
_NUMBER = re.compile(r"(?<![\d.])(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?")
_IN_A_NAME = re.compile(r"(?<=[A-Za-z])\d{1,2}(?![\d.]?\d)|(?<![\d.])\d(?=-[A-Za-z])")
"""The digits of UR5 or 7-DoF."""
_SCALES = (1.0, 100.0, 1000.0, 0.001)
"""Metres to centimetres and millimetres, kilograms to grams, kg/m³ to g/cm³."""


def scan(folder: Path, public: PublicScene, withheld: Mapping[str, float], seed: int) -> Check:
    images = [f"views/{name}.png" for name in public.cameras]
    files = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()]
    texts = {name: _HASH.sub("", (folder / name).read_text("utf-8")) for name in _TEXT_FILES if name in files}
    numbers = [(name, token) for name, text in texts.items() for token in _numbers(text) - _declared(name, public)]
    return Check.of(
        "leaks",
        "the package holds nothing that is withheld",
        none_of("unexpected_files", set(files) ^ {*_TEXT_FILES, *images}),
        none_of(
            "withheld_values",
            (f"{key} as {token} in {name}" for name, token in numbers for key in _matches(token, withheld)),
        ),
        none_of("seed", (name for name, token in numbers if seed and token == str(seed))),
        none_of(
            "marker_words",
            (f"'{word}' in {name}" for name, text in texts.items() for word in _MARKERS.findall(text.lower())),
        ),
        none_of("images_with_metadata", (name for name in images if name in files and _annotated(folder / name))),
    )


def _numbers(text: str) -> Counter[str]:
    return Counter(_NUMBER.findall(text))


def _declared(name: str, public: PublicScene) -> Counter[str]:
    version = _numbers(str(FORMAT_VERSION))
    match name:
        case "base_text.md":
            measures = [measure.digits for statement in public.statements for measure in statement.measures()]
            return _numbers(" ".join([*measures, *_IN_A_NAME.findall(" ".join(map(str, public.statements)))]))
        case "cameras.json":
            return version + _numbers(str({n: camera_entry(n, camera) for n, camera in public.cameras.items()}))
        case "manifest.json":
            return version + _numbers(
                str([*public.credits, *public.cameras, *public.engines, public.renderer, "observation_sha256"])
            )
    return version


def _matches(token: str, withheld: Mapping[str, float]) -> Iterator[str]:
    """The withheld values that a number states exactly, or rounds to two or more significant digits."""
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


def _annotated(path: Path) -> bool:
    with Image.open(path) as image:
        image.load()  # text may follow the pixels
        return bool(image.info or getattr(image, "private_chunks", None))
