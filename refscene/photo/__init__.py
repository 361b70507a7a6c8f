"""Match a scene to a photograph: fit its camera, and hold a view against it."""
