"""The tests that every family must pass on every engine. They need pytest."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import pytest
from pxr import Usd, UsdValidation

from refscene.config.compose import load_config
from refscene.config.run_config import RunConfig
from refscene.engines.registry import PACKAGES, installed, open_engine
from refscene.pipeline.mistakes import Mistakes
from refscene.pipeline.runner import make_scene
from refscene.scene.theta import Streams
from refscene.storage.hashing import hash_tree

_ENGINES = [pytest.param(n, marks=pytest.mark.skipif(not installed(n), reason="not installed")) for n in PACKAGES]
_SHADERS = "usdShadeValidators:ShaderSdrCompliance"
"""The one validator that is skipped: usd-core ships without the shader definitions that it needs."""


class Conformance:
    """A pytest test class that holds one family to refscene's rules. Subclass it, and name the family in `overrides`.

    Examples:
        Save this as `test_door.py` beside the family's files, and run `pytest`:

        ```python
        from pathlib import Path

        from refscene.conformance import Conformance


        class TestDoor(Conformance):
            overrides = ("family=door",)
            config_dir = Path(__file__).parent
        ```
    """

    overrides: ClassVar[tuple[str, ...]]
    """The config overrides that choose the family, as on the command line."""
    config_dir: ClassVar[Path | None] = None
    """The folder that holds the family's config files, as for `--config-dir`."""
    seeds: ClassVar[tuple[int, ...]] = (0, 1)
    """Two or more seeds to test. The tests that need a single scene use the first."""
    largest_unnoticed_error: ClassVar[float] = 1.0
    """The size from which an error in θ must fail a check. At 0.25 a value is 1.25 times too large or too small, and at
    the default it is doubled or halved. Lower it to hold your checks to what they catch today."""

    @pytest.fixture
    def output_root(self, tmp_path_factory: pytest.TempPathFactory) -> Path:
        """Return the folder in which the tests make and share their runs."""
        return tmp_path_factory.getbasetemp() / "outputs"

    def config(self, root: Path, *more: str) -> RunConfig:
        """Compose the family's config for MuJoCo, draft views and the first seed, with `more` overrides on top."""
        shared = ("engine=mujoco", "renderer=draft", f"seed={self.seeds[0]}")
        return replace(load_config(*shared, *self.overrides, *more, config_dir=self.config_dir), output_root=root)

    def test_it_is_published_and_its_usd_is_valid(self, output_root: Path) -> None:
        """The scene passes every gate, and both of its USD files pass usd-core's validators."""
        run = make_scene(self.config(output_root))
        assert run.observations
        registry = UsdValidation.ValidationRegistry()
        names = [m.name for m in registry.GetAllValidatorMetadata() if not m.isSuite and m.name != _SHADERS]
        assert any(name.startswith("usdPhysicsValidators:") for name in names)
        context = UsdValidation.ValidationContext(registry.GetOrLoadValidatorsByName(names))
        for path in (run.usd, run.usd.with_name("scene_physics.usda")):
            errors = [error.GetMessage() for error in context.Validate(Usd.Stage.Open(str(path)))]
            assert not errors, errors

    def test_a_seed_gives_the_same_files_again(self, output_root: Path, tmp_path: Path) -> None:
        """Sampling one seed twice writes the same bytes."""
        config = self.config(output_root, "until=sample")
        first, second = (hash_tree(make_scene(config, tmp_path / name).folder / "hidden") for name in "ab")
        assert first == second, f"These differ: {sorted({name for name, _ in first.items() ^ second.items()})}"

    def test_theta_follows_the_seed_and_lies_in_its_prior(self, output_root: Path) -> None:
        """Different seeds draw different θ, and each value lies in its prior."""
        config = self.config(output_root)
        drawn = [config.family.sample(Streams(seed), config.robot, config.cameras).scene.theta for seed in self.seeds]
        assert len({str(theta) for theta in drawn}) == len(self.seeds) > 1, "Two seeds have one θ."
        assert all(p.prior[0] <= p.value <= p.prior[1] for theta in drawn for p in theta.values()), drawn

    def test_the_engines_pass_it_and_agree(self, output_root: Path) -> None:
        """Every installed engine passes the family's checks on every seed, and the engines agree."""
        for seed in self.seeds:
            config = self.config(output_root, f"seed={seed}", "engine=auto", "until=validate")
            checks = make_scene(config).checks["validate"]
            assert all(any(check.status == "passed" for check in checks[name]) for name in config.engines)

    @pytest.mark.parametrize("engine", _ENGINES)
    def test_a_wrong_value_of_any_theta_fails_a_check(self, output_root: Path, tmp_path: Path, engine: str) -> None:
        """A check fails by what the scene does when any one value of θ is doubled or halved in the USD."""
        config = self.config(output_root, "until=sample")
        mistakes = Mistakes(config, make_scene(config), open_engine(engine), tmp_path)
        unnoticed = [f"{key} too {way}" for key, way in mistakes.possible if not mistakes.is_noticed(key, way, 1.0)]
        assert not unnoticed, f"No check failed with {', '.join(unnoticed)}."

    def test_the_checks_catch_small_errors(self, output_root: Path, tmp_path: Path) -> None:
        """Find the smallest error in each value of θ that fails a check on MuJoCo. `pytest -rP` shows the table."""
        config = self.config(output_root, "until=sample")
        mistakes = Mistakes(config, make_scene(config), open_engine("mujoco"), tmp_path)
        found = {f"{key} too {way}": mistakes.smallest_noticed(key, way) for key, way in mistakes.possible}
        print(
            "The smallest error that fails a check:",
            *(f"{name}: {size:.0%}" for name, size in found.items()),
            sep="\n  ",
        )
        too_large = {name: size for name, size in found.items() if size > self.largest_unnoticed_error}
        assert not too_large, (
            f"The checks miss errors of {self.largest_unnoticed_error:.0%}. They first catch: {too_large}"
        )
