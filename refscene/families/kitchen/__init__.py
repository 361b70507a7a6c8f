"""A kitchen island with one drawer, and an arm on the floor that pulls it open."""

from refscene.families.kitchen.family import Kitchen

__all__ = ["Kitchen"]
