from pathlib import Path

from refscene.conformance import Conformance


class TestRamp(Conformance):
    overrides = ("family=ramp",)
    config_dir = Path(__file__).parent
    largest_unnoticed_error = 0.25
