"""A scene while it is simulated: its state, its cameras, and the actions that command its robots."""
