from pathlib import Path

from refscene.conformance import Conformance


class TestDoor(Conformance):
    overrides = ("family=door",)
    config_dir = Path(__file__).parent
    largest_unnoticed_error = 0.15
