"""What a stage is, and what it is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from refscene.config.run_config import RunConfig, StageName
from refscene.pipeline.code_digest import code_digest, modules_of, reachable_files
from refscene.pipeline.run import Run
from refscene.storage.cache import Cache

NEVER_IN_A_STAGE = tuple(
    f"refscene.{name}"
    for name in (
        "agent",
        "episodes",
        "photo",
        "taskgraph",
        "families.*.expert",
        "pipeline.provenance",
        "pipeline.source_code",
        "pipeline.code_digest",
    )
)
"""The code that a family or a stage imports, but that runs only for episodes, for photographs or for the records."""
_NEVER_IN_AN_EPISODE = tuple(f"refscene.{name}" for name in ("cli", "report", "sets", "scoring", "viewer"))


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
    """Names the libraries, with their versions, and the back end that the stage depends on."""
    loads: Callable[[RunConfig], list[str]] = lambda config: []
    """Names the modules that the stage loads by the config, where no import statement shows them."""
    never_runs: tuple[str, ...] = ()
    """The packages that the family imports for the sake of other stages."""

    def code(self, config: RunConfig) -> str:
        """Hash the code that can change what this stage writes under this config."""
        return code_digest(*self.code_scope(config))

    def code_scope(self, config: RunConfig) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the modules that the stage's code starts from, and the patterns of those that it leaves out."""
        family = tuple(modules_of(type(config.family)))
        modules = (self.work.__module__, *family, *self.loads(config))
        # A family that opens an engine by itself may run any check in any stage, on whichever engine it likes.
        if "refscene.engines.registry" in reachable_files(family, NEVER_IN_A_STAGE):
            return (*modules, "refscene.engines.*"), NEVER_IN_A_STAGE
        return modules, (*NEVER_IN_A_STAGE, *self.never_runs)

    def cache(self, config: RunConfig) -> Cache:
        """Open the cache for entries that this stage's code makes."""
        return Cache(config.cache_folder, self.code(config))


def episode_code(config: RunConfig) -> str:
    """Hash the code that can change an episode: nearly all of refscene, and the config's family and renderer."""
    modules = ["refscene.*", *modules_of(type(config.family)), *modules_of(type(config.renderer))]
    return code_digest(modules, _NEVER_IN_AN_EPISODE)


def within(files: dict[str, str], entries: Iterable[str]) -> dict[str, str]:
    """The files that are, or lie under, one of the entries."""
    prefixes = tuple(f"{entry}/" for entry in entries)
    return {name: digest for name, digest in files.items() if f"{name}/".startswith(prefixes)}
