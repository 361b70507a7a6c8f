"""The stages that take a seed to a published scene, and the run that holds their files."""
