"""Compose a config with Hydra, and check it into the typed, frozen `RunConfig` that all other code uses."""
