"""The errors that refscene raises on purpose. Each message names the cause and, where there is one, the mend."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal


class RefsceneError(Exception):
    """The root of them all. The command line prints these without a traceback."""

    folder: Path | None = None
    """The run that it stopped, if one had begun."""


class ConfigError(RefsceneError):
    """The config, or a file that it names, cannot be used."""


class UnavailableError(RefsceneError):
    """An engine or a render back end that was asked for does not work on this machine."""


class StageError(RefsceneError):
    """A USD file is unreadable or incomplete, or uses something that the reader would get wrong."""


class RunError(RefsceneError):
    """A stored run is missing a file, or has one that cannot be read."""


class ProtocolError(RefsceneError):
    """Scenes were made under other rules than those that they are used with."""


class SetError(RefsceneError):
    """Runs cannot be frozen or exported as they were asked to be."""


class InputError(RefsceneError):
    """A file that a person or a program wrote cannot be used."""


class AnswerError(InputError):
    """An estimate or a rebuilt scene cannot be read, or does not fit the scene that it is for."""


class WorkerError(RefsceneError):
    """Another process did not answer. `status` is its exit status, if it ended by itself."""

    def __init__(
        self, cause: Literal["timeout", "crashed", "cancelled"], message: str, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.cause, self.status = cause, status


class ActionError(RefsceneError):
    """An action cannot be carried out. Nothing of it was dispatched."""


class InfrastructureError(RefsceneError):
    """What a policy depends on has failed. Its episode counts neither for nor against the policy."""


class EpisodeError(RefsceneError):
    """Episodes were lost to faults, or a replay did not match its recording."""


class GateError(RefsceneError):
    """A scene failed a gate: its plan, a check, a view gate or the leak scan."""


class SweepError(RefsceneError):
    """Some runs of a sweep did not pass."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a wrong name, which lists the right ones."""
    names = sorted(known)
    return f"There is no {kind} '{name}'.{did_you_mean(name, names)} Choose from: {', '.join(names)}."


def did_you_mean(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean '{close}'?" for close in difflib.get_close_matches(name, list(known), n=1))


def plural(count: int, noun: str) -> str:
    """Put a count before its noun, as in "1 episode" and "2 episodes"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
