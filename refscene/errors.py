"""The errors that refscene raises on purpose. Each message names the cause and, where there is one, the remedy."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

_LONGEST_MESSAGE, _LONGEST_NAME = 2000, 80


class RefsceneError(Exception):
    """The base class of every error that refscene raises on purpose.

    The message says what is wrong and what to do about it. The command line prints it without a traceback.

    Examples:
        ```python
        import refscene

        try:
            run = refscene.make_scene(refscene.load_config("seed=7"))
        except refscene.GateError as error:
            print(f"The scene failed a gate. Its report is {error.folder / 'report.html'}")
        except refscene.RefsceneError as error:
            print(f"No scene was made: {error}")
        ```
    """

    folder: Path | None = None
    """The folder of the run that the error stopped, or None if no stage had begun."""


class _QuotesInput(RefsceneError):
    """An error whose message may quote what a user wrote, and is therefore cut to a length that can be read."""

    def __str__(self) -> str:
        return shortened(super().__str__(), _LONGEST_MESSAGE)


class ConfigError(_QuotesInput):
    """Raised when the config, or a file that it names, cannot be used: an unknown key or a bad value, for instance."""


class UnavailableError(RefsceneError):
    """Raised when something that was asked for does not work on this machine: an engine, a render back end or Slurm.

    A missing extra and a worker process that cannot start raise it too.
    """


class StageError(RefsceneError):
    """Raised when a USD stage is unreadable or incomplete, or uses a feature that refscene would read wrongly."""


class RunError(RefsceneError):
    """Raised when a stored run, sweep, package or recording lacks a file, or has one that is damaged or changed."""


class ProtocolError(RefsceneError):
    """Raised when scenes are used or compared under another protocol than the one that they were made under.

    The protocol is the set of rules for what an agent is shown and how its answer is scored.
    """


class SetError(RefsceneError):
    """Raised when a set of runs or recordings cannot be opened, frozen, exported or compared as was asked."""


class InputError(_QuotesInput):
    """Raised when a file that a person or another program wrote cannot be used, such as a photograph or an asset."""


class AnswerError(InputError):
    """Raised when an estimate or a rebuilt scene cannot be read, or does not fit the scene that it is for."""


class LabError(_QuotesInput):
    """Raised when a lab refuses a call: it is malformed, out of bounds, over budget or concurrent. It cost nothing."""


class WorkerError(RefsceneError):
    """Raised when a worker process does not answer.

    Args:
        cause: Why no answer came.
        message: What to tell the user.
        status: The process's exit status, if it ended by itself.
    """

    def __init__(
        self, cause: Literal["timeout", "crashed", "cancelled"], message: str, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.cause, self.status = cause, status


class ActionError(RefsceneError):
    """Raised when a policy's action cannot be carried out. No part of the action has been dispatched."""


class InfrastructureError(RefsceneError):
    """Raised when something that a policy depends on has failed, such as its model server.

    A policy may raise it itself. The episode then counts neither for nor against the policy.
    """


class EpisodeError(RefsceneError):
    """Raised when episodes were lost to infrastructure faults, or a replay did not match its recording."""


class GateError(RefsceneError):
    """Raised when a scene fails a gate: its plan, a physics check, a check on a view, or the leak scan."""


class SweepError(RefsceneError):
    """Raised by the command line or by an experiment when some runs of its sweep did not pass.

    `run_sweep` does not raise it: read `Sweep.outcomes` instead.
    """


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Write the message for a wrong name, which lists the right ones."""
    names, name = sorted(known), shortened(name, _LONGEST_NAME)
    return f"There is no {kind} '{name}'.{did_you_mean(name, names)} Choose from: {', '.join(names)}."


def shortened(text: str, most: int) -> str:
    """Cut the middle out of a text that has more than `most` characters."""
    return text if len(text) <= most else f"{text[: most // 2 - 2]} … {text[-(most // 2 - 1) :]}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Suggest the nearest known name in a sentence with a leading space, or return "" if none is near."""
    nearest = difflib.get_close_matches(name, list(known), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


def plural(count: int, noun: str) -> str:
    """Put a count before its noun, as in "1 episode" and "2 episodes"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
