"""Families that are declared in YAML, and whose checks follow from their θ."""

from refscene.families.declared.family import Declared

__all__ = ["Declared"]
