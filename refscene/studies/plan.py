"""Work out what a study is to ask: which agent, about which packages, with which request."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from refscene.errors import ConfigError, SetError
from refscene.observe.conditions import Condition
from refscene.observe.package import TASK
from refscene.sets.answer_key import find_answer_key
from refscene.sets.identify import family_priors
from refscene.sets.task import task_files
from refscene.studies.prompt import Request, Template
from refscene.studies.store import Agent, Study
from refscene.studies.work import OpenExport, Work


def open_exports(
    folders: Sequence[str | Path], limit: int | None, study: Study, answer_keys: Sequence[str | Path]
) -> list[OpenExport]:
    """Read each export once, however often it is named."""
    opened = {
        export.sheet.export_id: export for export in (OpenExport.open(folder, limit, answer_keys) for folder in folders)
    }
    if not opened:
        raise ConfigError("Name at least one export.")
    for export in opened.values():
        if study.folder.is_relative_to(export.folder):
            raise SetError(f"The study would lie in {export.folder}, where one agent could read another's replies.")
    return list(opened.values())


def work_of_agents(
    agents: Sequence[Agent], export: OpenExport, study: Study, template: Template, repeats: int, *, retry_crashed: bool
) -> Iterator[Work]:
    """Yield the work of each model and command on one export."""
    kinds = {agent.kind for agent in agents}
    prompts = export.requests(template.request) if "model" in kinds else {}
    tasks = export.requests(lambda p: Request(p, task_files([p], single=True)[TASK])) if "command" in kinds else {}
    for agent in agents:
        if agent.kind == "model":
            yield Work(study, export.series(agent, study, template.source), prompts, repeats)
        else:
            retried = ("failed", "crashed") if retry_crashed else ("failed",)
            yield Work(study, export.series(agent, study), tasks, repeats, retried)


def work_of_baselines(
    names: Sequence[str], export: OpenExport, study: Study, priors: Sequence[str], config_dir: Path | None
) -> tuple[list[Work], list[str]]:
    """Return the work of the built-in agents on one export, and a warning if `identify` cannot take part."""
    requests, warnings = export.requests(lambda package: Request(package, "")), []
    if not any(package.withheld for package in export.packages.values()):
        return [], []
    agents = [Agent(name="handbook", kind="baseline")] if "handbook" in names else []
    if "identify" in names and Condition.parse(export.sheet.condition).motion:
        try:
            for package in {package.manifest.family: package for package in export.packages.values()}.values():
                family_priors(package, priors, config_dir)
        except ConfigError as error:
            warnings.append(f"identify is left out of {export.sheet.condition}. {str(error).splitlines()[0]}")
        else:
            agents.append(Agent(name="identify", kind="baseline", settings={"priors": list(priors)} if priors else {}))
    return [Work(study, export.series(agent, study), requests, 1) for agent in agents], warnings


def keys_within_reach(exports: Sequence[OpenExport]) -> Iterator[str]:
    """Warn of each answer key that lies near its export, since a local command could read it."""
    for export in exports:
        if key := find_answer_key(export.sheet.export_id, [Path.cwd(), export.folder.parent]):
            yield (
                f"Commands run as you, so they could read the answer key {key}. "
                "For an agent that you do not trust, use a sandbox, or a machine that has only the export."
            )
