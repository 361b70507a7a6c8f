"""Make many runs, here or on Slurm. One run's failure stops no other, and a second call does only what is missing."""

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from refscene.config.cluster import Local, Slurm
from refscene.config.run_config import SEED_LIMIT, RunConfig
from refscene.episodes.tasks.take import SUMMARY
from refscene.errors import ConfigError
from refscene.pipeline.episode_scenes import names_its_run
from refscene.pipeline.runner import claimed
from refscene.pipeline.stage import Progress
from refscene.processes.pool import usable_cores
from refscene.storage.files import remove
from refscene.storage.hashing import hash_data
from refscene.sweeps import slurm
from refscene.sweeps.disk import estimate_bytes
from refscene.sweeps.record import PLAYED, RECORD, Entry, RunOutcome, Sweep, SweepRecord, Variant, pins_of
from refscene.sweeps.worker import make_runs

MOST_RUNS = 1_000_000
_STAGE = "sweep"
_WORKER_BYTES = 2.5e9


def run_sweep(
    configs: Iterable[RunConfig], labels: Sequence[str] | None = None, progress: Progress | None = None
) -> Sweep:
    """Each config is a job of `batch` consecutive seeds. A run that fails is in the outcomes; it raises nothing."""
    jobs, progress = list(configs), progress or Progress()
    if not 0 < sum(job.batch for job in jobs) <= MOST_RUNS:
        raise ConfigError(f"A sweep takes from 1 to {MOST_RUNS} runs, not {sum(job.batch for job in jobs)}.")
    cluster = jobs[0].cluster
    if any((job.cluster, job.output_root) != (cluster, jobs[0].output_root) for job in jobs):
        raise ConfigError("cluster and output_root must be the same throughout a sweep.")
    if isinstance(cluster, Slurm):
        slurm.require_slurm()
    folder, record, variants = _lay_out(jobs, labels or [""] * len(jobs))
    if any(variant.secret for variant in variants):  # its logs and reports show θ
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with claimed(folder, progress):
        if isinstance(cluster, Slurm):  # jobs of the same command, whose caller went away
            slurm.wait(folder, lambda text: progress.doing(_STAGE, f"waiting for earlier {text}"), patient=False)
        remove(folder / "notes")
        record.write(folder / RECORD)
        sweep = Sweep(folder)
        _forget_episodes(sweep, resume=all(job.extension.resume for job in jobs))
        unsettled = [index for index in range(len(record.runs)) if not sweep.settled(index)]
        pending = [index for index in unsettled if not sweep.is_kept(index, verify=True)]
        if kept := len(unsettled) - len(pending):
            progress.note(f"Frozen runs are kept as they are, though the code or a library has changed: {kept}.")
        progress.note(_announcement(sweep, pending, variants))
        job_of: dict[int, str] = {}
        states: dict[str, str] = {}
        if pending and isinstance(cluster, Local):
            _run_here(sweep, pending, cluster, progress)
        elif pending and isinstance(cluster, Slurm):
            numbers = [number for number, job in enumerate(jobs) for _ in range(job.batch)]
            batches = [list(indices) for _, indices in groupby(pending, numbers.__getitem__)]
            for batch, job_id in zip(batches, slurm.submit(sweep, batches, cluster), strict=True):
                job_of |= dict.fromkeys(batch, job_id)
            _save(sweep, job_of, [None] * len(record.runs))
            progress.note(f"Submitted {len(batches)} jobs. To end them: scancel --name {slurm.job_name(folder)}")
            states = slurm.wait(folder, lambda text: progress.doing(_STAGE, text), patient=True)
        outcomes = sweep.outcomes
        for index, job_id in job_of.items():
            if outcomes[index].cause == "unfinished" and not outcomes[index].ended:
                outcomes[index] = outcomes[index].model_copy(update={"ended": states.get(job_id)})
        _save(sweep, job_of, outcomes)
    return Sweep(folder)


def _forget_episodes(sweep: Sweep, resume: bool) -> None:
    """No hash tells whether a policy's weights or server are as they were, so only the user can say to keep them."""
    remove(sweep.folder / SUMMARY)
    if not resume:
        remove(sweep.folder / PLAYED)
    for path in (sweep.folder / PLAYED).glob("*.json"):
        if not (take := sweep.episodes(int(path.stem))) or take.summary.uncounted:
            path.unlink()


def _lay_out(jobs: list[RunConfig], labels: Sequence[str]) -> tuple[Path, SweepRecord, list[RunConfig]]:
    numbers: dict[tuple[str, str, str], int] = {}
    variants: list[Variant] = []
    firsts, runs, taken = [], [], set()
    for job, label in zip(jobs, labels, strict=True):
        plays = job.extension.sha256 if job.extension.enabled else ""
        key = (job.with_seed(0).sha256, job.until, plays)
        if key not in numbers:
            _require_sweepable(job)
            numbers[key] = len(variants)
            variants.append(Variant(label=label, config=job.data, pins=pins_of(job), has_episodes=bool(plays)))
            firsts.append(job)
        if job.seed + job.batch > SEED_LIMIT:
            raise ConfigError(f"A batch of {job.batch} from seed {job.seed} runs past the last seed.")
        for seed in range(job.seed, job.seed + job.batch):
            name = job.with_seed(seed).name
            if (name, plays) in taken:
                raise ConfigError(
                    f"Two jobs would both make {name}. With batch={job.batch}, let the seeds step by as much, as in "
                    f"seed='range(0,{10 * job.batch},{job.batch})', and sweep only keys that change the scene."
                )
            taken.add((name, plays))
            runs.append(Entry(variant=numbers[key], seed=seed, folder=f"../../{name}"))
    name = hash_data([list(numbers), [(run.variant, run.seed) for run in runs]])[:12]
    paths = [str(Path(folder).absolute()) for folder in sys.path if not Path(folder).is_relative_to(sys.base_prefix)]
    record = SweepRecord(working_folder=str(Path.cwd()), python_path=paths, variants=variants, runs=runs)
    return Path(os.path.realpath(jobs[0].output_root)) / "sweeps" / name, record, firsts


def _require_sweepable(job: RunConfig) -> None:
    if names_its_run(job) or any(own.stereotype == "server" for own in job.extension.enabled.values()):
        raise ConfigError(
            "A sweep makes its own scenes, unattended. It cannot go with extension.run, replay or server."
        )


def _announcement(sweep: Sweep, pending: list[int], variants: list[RunConfig]) -> str:
    total = len(sweep.record.runs)
    if not pending:
        return f"{total} scenes, none of them left to make."
    counts = Counter(sweep.record.runs[index].variant for index in pending)
    needed = sum(estimate_bytes(variants[number], count) for number, count in counts.items())
    free = shutil.disk_usage(sweep.folder).free
    warning = " That will not fit." if needed > free else ""
    return f"{total} scenes, {len(pending)} to make, needing about {_size(needed)} of {_size(free)} free.{warning}"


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
        progress.doing(_STAGE, f"{len(failed)} of {len(pending)} made" + f", {sum(failed)} failed" * any(failed))

    progress.doing(_STAGE, f"0 of {len(pending)} made")
    make_runs(sweep, pending, logs, max(1, cores // len(logs)), ended)


def _save(sweep: Sweep, job_of: dict[int, str], outcomes: Sequence[RunOutcome | None]) -> None:
    runs = [
        entry.model_copy(update={"job": job_of.get(index), "outcome": outcome})
        for index, (entry, outcome) in enumerate(zip(sweep.record.runs, outcomes, strict=True))
    ]
    sweep.record.model_copy(update={"runs": runs}).write(sweep.folder / RECORD)
