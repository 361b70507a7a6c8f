"""The code that runs in Isaac Sim's own Python, as the package `refscene_isaac`. It imports nothing else of refscene.

`physics` and `rtx` follow the sources and stubs in Isaac Sim 6.2's wheels, and have not been run on Isaac Sim.
"""
