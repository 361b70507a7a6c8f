"""Make many runs, here or on Slurm. One run's failure stops no other, and a second call does only what is missing."""

import os
import shlex
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

from refscene.config.cluster import Local, Slurm
from refscene.config.run_config import SEED_LIMIT, RunConfig
from refscene.episodes.tasks.take import SUMMARY
from refscene.errors import ConfigError, UnavailableError, plural
from refscene.pipeline.episode_scenes import names_its_run
from refscene.pipeline.runner import claimed
from refscene.pipeline.stage import Progress
from refscene.processes.pool import usable_cores
from refscene.storage.files import remove
from refscene.storage.hashing import hash_data
from refscene.sweeps import slurm
from refscene.sweeps.disk import estimate_bytes
from refscene.sweeps.record import NOTES, PLAYED, RECORD, Entry, RunOutcome, Sweep, SweepRecord, Variant, pins_of
from refscene.sweeps.worker import make_runs

MOST_RUNS = 1_000_000
_STAGE = "sweep"
_WORKER_BYTES = 2.5e9


def run_sweep(
    configs: Iterable[RunConfig],
    labels: Sequence[str] | None = None,
    progress: Progress | None = None,
    overrides: Sequence[str] = (),
) -> Sweep:
    """Make many runs, on this machine or on Slurm as the configs' `cluster` says, and wait until all have ended.

    A run that fails stops no other and raises nothing: it is reported in `Sweep.outcomes`. Calling this again with the
    same configs makes only the runs that are missing. With `cluster.wait=false`, it returns once the jobs are
    submitted.

    Args:
        configs: One config for each job. A job makes `batch` consecutive seeds, starting at its `seed`.
        labels: One label for each config, which names its variant in reports. By default they are empty.
        progress: A `refscene.pipeline.stage.Progress` to report to. By default nothing is shown.
        overrides: The overrides that all the configs share, for the sweep's page to show.

    Returns:
        The sweep, whose folder is under `<output_root>/sweeps`.

    Raises:
        ConfigError: There are no runs or over a million, two jobs would make the same run, the configs differ in
            `cluster` or `output_root`, or one of them uses a stored run, a replay or the server.
        UnavailableError: Slurm is missing, refuses the jobs or does not answer, or the render back end does not work.

    Examples:
        ```python
        import refscene

        config = refscene.load_config("engine=mujoco", "until=validate")
        sweep = refscene.run_sweep(config.with_seed(seed) for seed in range(20))
        print(sum(outcome.status == "passed" for outcome in sweep.outcomes), "runs passed")
        ```
    """
    jobs, progress = list(configs), progress or Progress()
    if not 0 < sum(job.batch for job in jobs) <= MOST_RUNS:
        raise ConfigError(f"A sweep takes from 1 to {MOST_RUNS} runs, not {sum(job.batch for job in jobs)}.")
    cluster = jobs[0].cluster
    if any((job.cluster, job.output_root) != (cluster, jobs[0].output_root) for job in jobs):
        raise ConfigError("cluster and output_root must be the same throughout a sweep.")
    if labels and len(labels) != len(jobs):
        raise ConfigError(f"There are {plural(len(labels), 'label')} for {plural(len(jobs), 'config')}. Give one each.")
    if isinstance(cluster, Slurm):
        slurm.require_slurm()
    folder, record, variants = _lay_out(jobs, labels or [""] * len(jobs))
    if isinstance(cluster, Slurm) and "\\" in str(folder):
        raise ConfigError("Slurm cannot write logs under an output_root with a backslash in its path. Choose another.")
    if any(variant.secret for variant in variants):  # the sweep's logs and reports show θ
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with claimed(folder, progress):
        if isinstance(cluster, Slurm) and not _earlier_jobs_have_ended(folder, cluster, progress):
            return Sweep(folder)
        remove(folder / NOTES)
        record.model_copy(update={"overrides": list(overrides)}).write(folder / RECORD)
        sweep = Sweep(folder)
        _forget_episodes(sweep, resume=all(job.extension.resume for job in jobs))
        unsettled = [index for index in range(len(record.runs)) if not sweep.settled(index)]
        pending = [index for index in unsettled if not sweep.is_kept(index, verify=True)]
        if kept := len(unsettled) - len(pending):
            progress.note(f"Frozen runs are kept as they are, though the code or a library has changed: {kept}.")
        progress.note(_announcement(sweep, pending, variants))
        if pending and isinstance(cluster, Slurm):
            numbers = [number for number, job in enumerate(jobs) for _ in range(job.batch)]
            _run_on_slurm(sweep, [list(batch) for _, batch in groupby(pending, numbers.__getitem__)], cluster, progress)
        else:
            if pending and isinstance(cluster, Local):
                _run_here(sweep, pending, cluster, progress)
            _save(sweep, {}, sweep.outcomes)
    return Sweep(folder)


def _earlier_jobs_have_ended(folder: Path, cluster: Slurm, progress: Progress) -> bool:
    """Wait for an earlier call's jobs to end. With `cluster.wait=false`, only say whether they have."""
    if cluster.wait:
        slurm.wait(folder, cluster, lambda text: progress.doing(_STAGE, f"waiting for earlier {text}"), patient=False)
    elif active := slurm.counted(slurm.queue(folder, cluster)):
        progress.note(f"Nothing was submitted, since the sweep still has {active}.")
        return False
    return True


def _run_on_slurm(sweep: Sweep, batches: list[list[int]], cluster: Slurm, progress: Progress) -> None:
    """Submit a job for each batch of runs and, unless `cluster.wait` is false, record how they all end."""
    tell, job_of, count = partial(progress.doing, _STAGE), dict[int, str](), 0
    try:
        for count, job_id in enumerate(slurm.submit(sweep, batches, cluster, tell), start=1):
            job_of |= dict.fromkeys(batches[count - 1], job_id)
    finally:
        _save(sweep, job_of, [None] * len(sweep.record.runs))
        if count:
            cancel = shlex.join(["scancel", *slurm.selection(sweep.folder, cluster)])
            progress.note(f"Submitted {plural(count, 'job')}. To end them: {cancel}")
    if not cluster.wait:
        if count < len(batches) and not sweep.is_stopped:
            progress.note(
                f"Slurm had no room for {len(batches) - count} more. Give the same command again when these have ended"
                " (with extension.resume=true if it plays episodes)."
            )
        return
    _save(sweep, job_of, _with_states(sweep, job_of, slurm.wait(sweep.folder, cluster, tell, patient=True)))


def _with_states(sweep: Sweep, job_of: dict[int, str], states: dict[str, str]) -> list[RunOutcome]:
    """Return the runs' outcomes. An unfinished run is told how its job ended, unless it has a reason of its own."""
    outcomes = sweep.outcomes
    for index, job_id in job_of.items():
        if outcomes[index].cause == "unfinished" and not outcomes[index].ended:
            outcomes[index] = outcomes[index].model_copy(update={"ended": states.get(job_id)})
    return outcomes


def collect(sweep: Sweep) -> tuple[list[RunOutcome], str]:
    """Return the present outcomes of a sweep that may have been left running, and a count of its active jobs.

    Where Slurm can be asked, an unfinished run has its job's state, such as `pending` or `timeout`.
    """
    job_of = {index: entry.job for index, entry in enumerate(sweep.record.runs) if entry.job and not entry.outcome}
    jobs: list[slurm.Job] = []
    if job_of and isinstance(cluster := sweep.cluster, Slurm):
        with suppress(UnavailableError):
            slurm.require_slurm()
            jobs = slurm.queue(sweep.folder, cluster)
    return _with_states(sweep, job_of, {job.id: job.state.lower() for job in jobs}), slurm.counted(jobs)


def _forget_episodes(sweep: Sweep, resume: bool) -> None:
    """Mark the sweep's episodes as unplayed. With `resume`, keep each one that has ended and counts.

    No hash tells whether a policy's weights or server are as they were, so only the user can say to keep episodes.
    """
    remove(sweep.folder / SUMMARY)
    if not resume:
        remove(sweep.folder / PLAYED)
    for path in (sweep.folder / PLAYED).glob("*.json"):
        if not (take := sweep.episodes(int(path.stem))) or take.summary.uncounted:
            path.unlink()


def _lay_out(jobs: list[RunConfig], labels: Sequence[str]) -> tuple[Path, SweepRecord, list[RunConfig]]:
    """Group the jobs into variants. Return the sweep's folder, its record, and the first config of each variant."""
    numbers: dict[tuple[str, str, str], int] = {}
    variants: list[Variant] = []
    firsts, runs, taken = [], [], set()
    for job, label in zip(jobs, labels, strict=True):
        extension_sha256 = job.extension.sha256 if job.extension.enabled else ""
        key = (job.with_seed(0).sha256, job.until, extension_sha256)
        if key not in numbers:
            _require_sweepable(job)
            numbers[key] = len(variants)
            variants.append(
                Variant(label=label, config=job.data, pins=pins_of(job), has_episodes=bool(extension_sha256))
            )
            firsts.append(job)
        if job.seed + job.batch > SEED_LIMIT:
            raise ConfigError(f"A batch of {job.batch} from seed {job.seed} runs past the last seed.")
        for seed in range(job.seed, job.seed + job.batch):
            name = job.with_seed(seed).name
            if (name, extension_sha256) in taken:
                raise ConfigError(
                    f"Two jobs would both make {name}. With batch={job.batch}, let the seeds step by as much, as in "
                    f"seed='range(0,{10 * job.batch},{job.batch})', and sweep only keys that change the scene."
                )
            taken.add((name, extension_sha256))
            runs.append(Entry(variant=numbers[key], seed=seed, folder=f"../../{name}"))
    name = hash_data([list(numbers), [(run.variant, run.seed) for run in runs]])[:12]
    paths = [str(Path(folder).absolute()) for folder in sys.path if not Path(folder).is_relative_to(sys.base_prefix)]
    record = SweepRecord(working_folder=str(Path.cwd()), python_path=paths, variants=variants, runs=runs)
    return Path(os.path.realpath(jobs[0].output_root)) / "sweeps" / name, record, firsts


def _require_sweepable(job: RunConfig) -> None:
    if names_its_run(job) or any(entry.stereotype == "server" for entry in job.extension.enabled.values()):
        raise ConfigError(
            "A sweep makes its own scenes, unattended. It cannot go with extension.run, replay or server."
        )


def _announcement(sweep: Sweep, pending: list[int], variants: list[RunConfig]) -> str:
    total = len(sweep.record.runs)
    if not pending:
        return f"{plural(total, 'scene')}, none of them left to make."
    counts = Counter(sweep.record.runs[index].variant for index in pending)
    needed = sum(estimate_bytes(variants[number], count) for number, count in counts.items())
    free = shutil.disk_usage(sweep.folder).free
    warning = " That will not fit." if needed > free else ""
    space = f"needing about {_size(needed)} of {_size(free)} free"
    return f"{plural(total, 'scene')}, {len(pending)} to make, {space}.{warning}"


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _run_here(sweep: Sweep, pending: list[int], cluster: Local, progress: Progress) -> None:
    """Make the runs on this machine, with no more threads in all than there are cores."""
    cores, memory = usable_cores(), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    count = cluster.workers or max(1, min(cores // (cluster.threads or 1), int(memory / _WORKER_BYTES)))
    logs = [sweep.folder / f"logs/worker-{number}.log" for number in range(min(count, len(pending)))]
    logs[0].parent.mkdir(exist_ok=True)
    failed: list[bool] = []

    def ended(index: int) -> None:
        failed.append(sweep.outcome(index).status == "failed")
        failures = f", {sum(failed)} failed" if any(failed) else ""
        progress.doing(_STAGE, f"{len(failed)} of {len(pending)} made{failures}")

    progress.doing(_STAGE, f"0 of {len(pending)} made")
    make_runs(sweep, pending, logs, max(1, cores // len(logs)), ended)


def _save(sweep: Sweep, job_of: dict[int, str], outcomes: Sequence[RunOutcome | None]) -> None:
    runs = [
        entry.model_copy(update={"job": job_of.get(index), "outcome": outcome})
        for index, (entry, outcome) in enumerate(zip(sweep.record.runs, outcomes, strict=True))
    ]
    sweep.record.model_copy(update={"runs": runs}).write(sweep.folder / RECORD)
