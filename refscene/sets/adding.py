"""Add a condition's package to runs that are published, without changing any byte that they have.

Run as a module, this file is the worker that does so for a share of the runs.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from refscene import errors
from refscene.checks.record import require
from refscene.config.compose import adopt_folder
from refscene.config.run_config import RunConfig
from refscene.errors import ConfigError, RefsceneError, RunError
from refscene.observe.added import PACKAGE, RECORD, Added
from refscene.observe.conditions import Condition
from refscene.observe.labelled import LabelledScene
from refscene.pipeline.run import CONFIG
from refscene.pipeline.runner import ZONES, claimed
from refscene.pipeline.stage import Progress, within
from refscene.pipeline.stages.packages import packages, withheld_values, write_package
from refscene.processes.pool import in_workers, usable_cores
from refscene.processes.serving import serve
from refscene.processes.worker import Program, Worker
from refscene.sets.reference import Reference
from refscene.sets.store import ReferenceStore
from refscene.storage.files import scratch_folder, user_path
from refscene.storage.hashing import changed_files

_FEW = 3
"""Up to this many scenes are made ready in this process, since a worker takes seconds to start."""


def add_condition(
    store: ReferenceStore,
    condition: str,
    *,
    secret_file: str | Path | None = None,
    config_dir: str | Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Give each scene a package of a condition unless it has one, and work out what that package reveals.

    The runs may be frozen. Their ids and their files stay as they are, and what is new goes under `added/`.

    Args:
        store: The scenes.
        condition: The name of the condition, such as `two_views-none-video`.
        secret_file: The scenes' key, if it is no longer where it was. Only `-probes` and `partial` need it.
        config_dir: The folder of a family of your own.
        progress: Called after each scene, with the numbers that are done and that are to do.

    Raises:
        ConfigError: The scenes cannot have this condition, or their key or their family is not found.
        RunError: A run has changed since it was published.
        GateError: A new package failed the leak scan. It is then not kept.
        UnavailableError: The condition needs an engine or an extra that is not installed.

    Examples:
        ```python
        store = refscene.ReferenceStore("held_out/splits/test.json")
        refscene.add_condition(store, "two_views-none-video")
        for reference in store.values():
            print(reference.observation("two_views-none-video").folder)
        ```
    """
    Condition.parse(condition)
    if config_dir:
        adopt_folder(config_dir)
    key, done = str(user_path(secret_file)) if secret_file else None, count(1)
    todo = [
        each
        for each in store.references
        if not ((kept := each.revealed_file(condition)) and kept.is_file() and condition in each.conditions)
    ]

    def ask(worker: Worker, reference: Reference) -> None:
        if failure := worker.ask([str(reference.bundle), reference.sha256, condition, key, sys.path], None):
            raise getattr(errors, failure["kind"])(failure["message"])
        progress(next(done), len(todo))

    if len(todo) > _FEW:
        in_workers([Program.of_module("refscene.sets.adding")] * usable_cores(), todo, ask)
        return
    for reference in todo:
        _make_ready(reference, condition, key)
        progress(next(done), len(todo))


def _make_ready(reference: Reference, condition: str, secret_file: str | None) -> None:
    if condition not in reference.conditions:
        with claimed(reference.run.folder, Progress()):
            if condition not in Reference.open(reference.bundle, reference.sha256).conditions:
                _add(reference, Condition.parse(condition), secret_file)
    reference.revealed_by(condition)


def _add(reference: Reference, condition: Condition, secret_file: str | None) -> None:
    run, record, folder = reference.run, reference.record, reference.added
    assert folder is not None
    if changed := changed_files(run.folder, within(run.record.files, (*ZONES, CONFIG))):
        raise RunError(f"{run.folder} is not as it was published: {', '.join(changed[:5])} changed.")
    data = run.config_data | {"protocol_lock": None, "photo": None, "until": "publish"}
    data |= {"output_root": str(run.output_root), "secret_file": secret_file or data["secret_file"]}
    if not (condition.probes or condition.disclosure == "partial"):  # nothing else is drawn at random
        data |= {"secret_file": None, "secret_fingerprint": None}
    engine = record.engines[0] if condition.probes else "mujoco"
    try:
        config = replace(RunConfig.from_data(data | {"engine": {"names": [engine]}}), engines=record.engines)
        config.require_possible(condition)
    except ConfigError as error:
        raise ConfigError(
            f"{run.folder} has no package of {condition}, and none can be added. {error}\n"
            "A key that has moved is named with --secret-file, and a family of your own with --config-dir."
        ) from error
    (package,) = packages(config, LabelledScene(run.scene, record.labels), run, [condition])
    record.protocol.require_same(package.public.protocol, str(run.folder), "the package to be added")
    with scratch_folder(folder) as scratch:
        withheld, draft = withheld_values(run.scene, run.ground_truth), scratch / "new" / "entry"
        entry, checks = write_package(package, run, withheld, record.seed, draft / PACKAGE)
        require({f"{run.folder}, {condition}": checks})
        Added(package=entry, checks=checks).write(draft / RECORD)
        draft.rename(folder / str(condition))


def _answer(request: Any) -> dict[str, str] | None:
    bundle, sha256, condition, secret_file, folders = request
    sys.path += [folder for folder in folders if folder not in sys.path]  # for a family of the user's own
    try:
        _make_ready(Reference.open(Path(bundle), sha256), condition, secret_file)
    except RefsceneError as error:
        return {"kind": type(error).__name__, "message": str(error)}
    return None


if __name__ == "__main__":
    serve(lambda: _answer)
