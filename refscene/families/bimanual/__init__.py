"""Two arms at one table, and five tasks."""

from refscene.families.bimanual.family import Bimanual

__all__ = ["Bimanual"]
