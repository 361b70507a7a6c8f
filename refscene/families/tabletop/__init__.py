"""A table with a cube on it and a drawer under it, and an arm on a pedestal that pushes the cube."""

from refscene.families.tabletop.family import Tabletop

__all__ = ["Tabletop"]
