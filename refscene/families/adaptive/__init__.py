"""One arm at a table, with five tasks that cannot be solved without knowing some of θ."""

from refscene.families.adaptive.family import Adaptive

__all__ = ["Adaptive"]
