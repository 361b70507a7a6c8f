"""Turn the jobs of Hydra's multirun into a sweep, and print its outcome."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from hydra.core.override_parser.types import ChoiceSweep, Override
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, OmegaConf

from refscene.cli.console import Terminal, short
from refscene.cli.episodes import require_no_fault, summarise
from refscene.config.compose import typed
from refscene.config.run_config import RunConfig
from refscene.errors import ConfigError, SweepError, plural
from refscene.sweeps.executor import MOST_RUNS, run_sweep

_SEED = re.compile(r"seed=(\d{1,18})")
_READS_SEED = re.compile(r"\$\{[^}]{0,500}?\bseed\b")


def require_few_jobs(overrides: Sequence[Override]) -> None:
    """Refuse a grid with too many jobs, without listing them."""
    counts = {}
    for override in overrides:
        sweep: Any = override.value()
        if override.is_range_sweep():
            if not sweep.step or not math.isfinite(steps := (sweep.stop - sweep.start) / sweep.step):
                raise ConfigError(f"{override.input_line} needs finite ends, and a step that is not zero.")
            counts[override.get_key_element()] = max(0, math.ceil(steps))
        elif isinstance(sweep, ChoiceSweep):
            counts[override.get_key_element()] = len(sweep.list)
    if (count := math.prod(max(1, count) for count in counts.values())) > MOST_RUNS:
        raise ConfigError(f"A sweep takes from 1 to {MOST_RUNS} runs, and this one has {count} jobs.")


def launch(
    master: DictConfig, jobs: Sequence[Sequence[str]], compose: Callable[[list[str]], DictConfig]
) -> list[JobReturn]:
    """Run Hydra's jobs as one sweep. Jobs that differ only in their seed are composed once."""
    if master.hydra.run.dir != "." or "hydra.run.dir=." in master.hydra.overrides.hydra:
        raise ConfigError("hydra.run.dir names one run, so it cannot go with -m. Use output_root.")
    shared = set(jobs[0]).intersection(*jobs) if jobs else set()
    composed: dict[tuple[str, ...], RunConfig] = {}
    configs, labels = [], []
    for overrides in jobs:
        seeds = [int(found[1]) for found in map(_SEED.fullmatch, overrides) if found]
        others = tuple(override for override in overrides if not _SEED.fullmatch(override))
        labels.append(" ".join(override for override in others if override not in shared))
        if seeds and others in composed:
            configs.append(composed[others].with_seed(seeds[-1]))
            continue
        job = compose(list(overrides))
        if "improve" in job or "certificate" in job:
            raise ConfigError("An experiment makes its own sweeps. Leave out -m; cluster=slurm works without it.")
        try:
            configs.append(typed(job))
        except ConfigError as error:
            raise ConfigError(f"{error}\nNo job was started. This one has: {' '.join(overrides)}") from error
        if not follows_seed(job):
            composed[others] = configs[-1]
    sweep(configs, labels, [override for override in (jobs[0] if jobs else ()) if override in shared])
    return [JobReturn(overrides=overrides, status=JobStatus.COMPLETED) for overrides in jobs]


def follows_seed(composed: DictConfig) -> bool:
    """Say whether another key is interpolated from the seed. With a batch, that is a `ConfigError`."""
    found = bool(_READS_SEED.search(str(OmegaConf.to_container(composed))))
    if found and composed.batch != 1:
        raise ConfigError("A key refers to ${seed}, so each seed needs a config of its own. Use batch=1.")
    return found


def sweep(configs: list[RunConfig], labels: list[str], overrides: list[str]) -> None:
    """Run a sweep and print its outcome. Raise `SweepError` if any run did not pass."""
    with Terminal(configs) as terminal:
        done = run_sweep(configs, labels, terminal, overrides)
    outcomes = [entry.outcome for entry in done.record.runs if entry.outcome]
    if len(outcomes) < len(done.record.runs):  # the jobs were left running
        print(f"\nSweep: {short(done.folder)}\nFor its outcome, now or later: refscene report {short(done.folder)}")
        return
    passed = f"{sum(outcome.status == 'passed' for outcome in outcomes)} of {plural(len(outcomes), 'run')} passed."
    where = f"Sweep: {short(done.folder)}\nFor a table and a page: refscene report {short(done.folder)}"
    episodes = summarise(done)
    if failures := done.failures(outcomes):
        again = "The same command tries again all but those that failed a gate. The sweep's folder has the logs."
        raise SweepError("\n".join([f"{passed} The others, by cause:", *failures, again, where]))
    print(f"\n{passed}\n{where}")
    require_no_fault(episodes)
