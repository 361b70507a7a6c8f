"""The specimen family: a user's own asset on a table."""

from refscene.families.specimen.family import Specimen

__all__ = ["Specimen"]
