"""Importing this registers the task-graph plugins of our own families."""

import refscene.families.bimanual.phases
import refscene.families.kitchen.phases
import refscene.families.tabletop.phases  # noqa: F401
