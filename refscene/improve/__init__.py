"""Harnesses that improve on evidence. These names keep working; docs/improve.md is the guide."""

from refscene.improve.experiment import run_experiment
from refscene.improve.lineage import Lineage
from refscene.improve.paired import Paired, pair
from refscene.improve.plan import Plan
from refscene.improve.sides import Side, load_side

__all__ = ["Lineage", "Paired", "Plan", "Side", "load_side", "pair", "run_experiment"]
