"""The entry point, which runs a verb or else the Hydra app. What the user can mend is reported without a traceback."""

import sys
from importlib import import_module

from refscene.errors import RefsceneError
from refscene.extras import require_posix
from refscene.processes.serving import collect_garbage_rarely

VERBS = (
    "verify",
    "diff",
    "report",
    "validate",
    "inspect",
    "keygen",
    "freeze",
    "export",
    "lab",
    "evaluate",
    "table",
    "score",
    "identify",
    "view",
    "robot",
    "fit-camera",
    "compare",
    "analyze",
    "pair",
    "dataset",
    "hardware",
    "doctor",
)
"""The subcommands. Each is a module of this package with a `main(arguments)` that returns the exit status."""
_INTERRUPTED = 130


def main() -> None:
    collect_garbage_rarely()
    try:
        require_posix()
        sys.exit(_dispatch(sys.argv[1:]))
    except RefsceneError as error:
        sys.exit(f"Error: {describe(error)}")
    except OSError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Stopped. What was finished is kept. Jobs on a cluster keep running.", file=sys.stderr)
        sys.exit(_INTERRUPTED)


def describe(error: RefsceneError) -> str:
    """Return an error's message, with the path of the failed run's report if there is one."""
    report = error.folder and error.folder / "report.html"
    return f"{error}\nThis run published nothing. Its report: {report}" if report and report.exists() else str(error)


def _dispatch(arguments: list[str]) -> int:
    if arguments and arguments[0] in VERBS:
        return import_module(f"refscene.cli.{arguments[0].replace('-', '_')}").main(arguments[1:])
    if arguments == ["--version"]:
        print("refscene", import_module("importlib.metadata").version("refscene"))
        return 0
    from refscene.cli import app

    if arguments and arguments[0].replace("-", "_").isidentifier() and not arguments[0].startswith("-"):
        raise RefsceneError(
            f"'{arguments[0]}' is neither a verb ({', '.join(VERBS)}) nor an override such as seed=7. See --help."
        )
    return app.main()
