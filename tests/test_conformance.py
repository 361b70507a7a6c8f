"""Every family of ours on every engine. The outside examples have their own tests, in examples/."""

import pytest
from helpers import PROJECT, QUICK, SMALL_BIMANUAL, SMALL_FRAMED, SMALL_HOUSEHOLD, SMALL_TABLETOP, SMALL_VARIED

from refscene.conformance import Conformance


class Shared(Conformance):
    largest_unnoticed_error = 0.25

    @pytest.fixture
    def output_root(self, root):
        return root


class Variant(Shared):
    def test_a_wrong_value_of_any_theta_fails_a_check(self, output_root, tmp_path):
        """The checks are those of the family that it varies, which both engines have been through."""
        super().test_a_wrong_value_of_any_theta_fails_a_check(output_root, tmp_path, "mujoco")


class TestKitchen(Shared):
    overrides = QUICK
    seeds = (2611, 4)
    largest_unnoticed_error = 0.5  # in the handle's friction


@pytest.mark.slow
class TestVariedKitchen(Variant):
    overrides = SMALL_VARIED
    largest_unnoticed_error = 0.5


@pytest.mark.slow
class TestTabletop(Shared):
    overrides = SMALL_TABLETOP
    seeds = (848, 5, 16)


@pytest.mark.slow
class TestTabletopWithThreeObjects(Variant):
    overrides = (*SMALL_TABLETOP, "family.objects=3", "demo_views=false")


@pytest.mark.slow
class TestBimanual(Shared):
    overrides = (*SMALL_BIMANUAL, "family.task=stack")


class TestHousehold(Shared):
    overrides = SMALL_HOUSEHOLD


@pytest.mark.slow
class TestSpecimen(Shared):
    overrides = ("family=specimen", *SMALL_FRAMED, "family.example=lidded_box")


@pytest.mark.slow
class TestSpecimenFromAFile(Shared):
    overrides = ("family=specimen", *SMALL_FRAMED, f"family.asset='{PROJECT / 'examples/specimens/tray.obj'}'")
