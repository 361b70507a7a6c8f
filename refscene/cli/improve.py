"""Run `experiment=improve` from the command line, and print its result."""

from refscene.cli.console import Terminal, short
from refscene.config.run_config import RunConfig
from refscene.improve.bench import parent_of
from refscene.improve.experiment import SELECTED, experiment_folder, run_experiment
from refscene.improve.lineage import PAGE
from refscene.improve.plan import ExperimentPlan


def improve(config: RunConfig, plan: ExperimentPlan) -> None:
    with Terminal([config]) as terminal:
        if note := parent_of(config).note:
            terminal.note(note)
        lineage = run_experiment(config, plan, terminal)
    print("\nOn the test split:")
    for name, summary in lineage.test.items():
        print(f"  {name:8}{summary.text().splitlines()[0]}")
    print("", lineage.comparisons[0].text(), "", sep="\n")
    folder = short(experiment_folder(config, plan))
    print(f"Report       {folder / PAGE}\nTo use it    extension=agent harness=stored harness.file={folder / SELECTED}")
