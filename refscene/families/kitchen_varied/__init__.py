"""The kitchen with another layout, finishes, room and light for every seed."""

from refscene.families.kitchen_varied.family import VariedKitchen

__all__ = ["VariedKitchen"]
