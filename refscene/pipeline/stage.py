"""What a stage is, and what it is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from refscene.pipeline.config import RunConfig, StageName
from refscene.pipeline.provenance import code_digest
from refscene.pipeline.run import Run
from refscene.storage.cache import Cache


class Progress:
    """Told what a run is doing. This one shows nothing."""

    def doing(self, stage: str, detail: str) -> None:
        """A stage has begun, or has moved on to its next part."""

    def done(self, stage: str, seconds: float | None) -> None:
        """`seconds` is None for a stage that was up to date."""

    def note(self, message: str) -> None:
        """Something that the user should know."""


@dataclass(frozen=True)
class Job:
    config: RunConfig
    run: Run
    """Where the outputs of earlier stages are."""
    out: Path
    """Where to write, laid out as a run is. What is here when the stage passes or fails a gate is kept."""
    say: Callable[[str], None]


@dataclass(frozen=True)
class Stage:
    """A function of the config keys, the earlier files and the environment that it names."""

    name: StageName
    work: Callable[[Job], None]
    keys: tuple[str, ...]
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    """In the order in which they appear."""
    environment: Callable[[RunConfig], dict[str, str]]


def code_of(config: RunConfig) -> str:
    return code_digest(type(config.family), type(config.renderer))


def cache_of(config: RunConfig) -> Cache:
    return Cache(config.cache_folder, code_of(config))


def within(files: dict[str, str], entries: Iterable[str]) -> dict[str, str]:
    """The files that are, or lie under, one of the entries."""
    prefixes = tuple(f"{entry}/" for entry in entries)
    return {name: digest for name, digest in files.items() if f"{name}/".startswith(prefixes)}
