"""Sets of published scenes: read them, freeze them as a split, and export them for an agent."""
