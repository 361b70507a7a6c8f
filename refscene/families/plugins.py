"""Importing this module registers the task-graph plugins of the built-in families."""

import refscene.families.bimanual.phases
import refscene.families.kitchen.phases
import refscene.families.tabletop.phases  # noqa: F401
