"""Match a scene to a photograph: fit the photograph's camera, and compare a rendered view with it."""
