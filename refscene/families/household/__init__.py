"""The household family: everyday objects on a table or a kitchen counter."""

from refscene.families.household.family import Household

__all__ = ["Household"]
