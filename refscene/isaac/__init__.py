"""Isaac Sim, in a process of its own. `worker/` runs in Isaac's Python; `link` starts it and talks to it."""
