"""The command line: the Hydra app and the verbs."""
