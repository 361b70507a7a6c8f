"""The definition of a stage, the job that it is given, and the way in which it reports progress."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from refscene.config.run_config import RunConfig, StageName
from refscene.pipeline.code_digest import code_digest, modules_of, reachable_files
from refscene.pipeline.run import Run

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
    """The receiver of progress reports from `make_scene`, `run_sweep` and `run_episodes`.

    This base class shows nothing. Override any of its methods, and pass an instance as `progress`.

    Examples:
        ```python
        import refscene
        from refscene.pipeline.stage import Progress


        class Printed(Progress):
            def done(self, stage, seconds):
                print(stage, "is up to date" if seconds is None else f"took {seconds} s")


        refscene.make_scene(refscene.load_config("seed=7", "until=validate"), progress=Printed())
        ```
    """

    def doing(self, stage: str, detail: str) -> None:
        """Report that a stage has begun, or has moved on to its next step.

        Args:
            stage: The name of a run's stage, or of other work, such as `sweep` or `episodes`.
            detail: The step, such as "writing the USD". It is empty when the stage begins.
        """

    def done(self, stage: str, seconds: float | None) -> None:
        """Report that a stage has passed.

        Args:
            stage: The stage's name.
            seconds: How long the stage took, or None if it was up to date.
        """

    def note(self, message: str) -> None:
        """Report something that the user should know, such as that an edited file was set aside.

        Args:
            message: The text to show.
        """


@dataclass(frozen=True)
class Job:
    """The argument of a stage's `work` function."""

    config: RunConfig
    run: Run
    """The run, which holds the outputs of earlier stages."""
    out: Path
    """The folder to write to, laid out as a run is. Its files are kept when the stage passes or fails a gate."""
    say: Callable[[str], None]
    """A function that reports the stage's current step to the user."""


@dataclass(frozen=True)
class Stage:
    """One step of a run, declared with all that it depends on, so that it can be skipped when nothing has changed."""

    name: StageName
    work: Callable[[Job], None]
    keys: tuple[str, ...]
    """The top-level config keys that the stage depends on."""
    reads: tuple[str, ...]
    """The files and folders of earlier stages that the stage reads."""
    writes: tuple[str, ...]
    """The files and folders that the stage writes, in the order in which they are moved into the run."""
    environment: Callable[[RunConfig], dict[str, str]]
    """A function that names the back end and the library versions that the stage depends on."""
    loads: Callable[[RunConfig], list[str]] = lambda config: []
    """A function that names the modules which the config makes the stage load, where no import shows them."""
    never_runs: tuple[str, ...] = ()
    """The packages that a family imports only for other stages, and that this stage's code hash leaves out."""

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


def episode_code(config: RunConfig) -> str:
    """Hash the code that can change an episode: nearly all of refscene, and the config's family and renderer."""
    modules = ("refscene.*", *modules_of(type(config.family)), *modules_of(type(config.renderer)))
    return code_digest(modules, _NEVER_IN_AN_EPISODE)


def within(files: dict[str, str], entries: Iterable[str]) -> dict[str, str]:
    """Select the files that are one of the entries, or lie under one."""
    prefixes = tuple(f"{entry}/" for entry in entries)
    return {name: digest for name, digest in files.items() if f"{name}/".startswith(prefixes)}
