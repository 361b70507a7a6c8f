"""Experiments that improve an agent's harness on evidence, and paired comparisons of two policies.

The names in `__all__` are the stable interface. The guide to improving a harness shows how to use them.
"""

from refscene.improve.compared_episodes import Side, load_side
from refscene.improve.experiment import run_experiment
from refscene.improve.lineage import Lineage
from refscene.improve.paired import Paired, pair
from refscene.improve.plan import ExperimentPlan

Plan = ExperimentPlan
"""The `improve` section of a config, which says what an experiment may change and how many episodes it plays."""

__all__ = ["Lineage", "Paired", "Plan", "Side", "load_side", "pair", "run_experiment"]
