"""The test bench: the experiments that `-video` conditions film, and that the lab lets an agent make."""
