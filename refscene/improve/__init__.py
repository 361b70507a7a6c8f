"""Harnesses that improve on evidence. These names keep working; docs/improve.md is the guide."""

from refscene.improve.compared_episodes import Side, load_side
from refscene.improve.experiment import run_experiment
from refscene.improve.lineage import Lineage
from refscene.improve.paired import Paired, pair
from refscene.improve.plan import ExperimentPlan

Plan = ExperimentPlan

__all__ = ["Lineage", "Paired", "Plan", "Side", "load_side", "pair", "run_experiment"]
