"""What every family must do on every engine, as pytest tests. To hold yours to it:

class TestDoor(Conformance):
    overrides = ("family=door",)
    config_dir = Path(__file__).parent
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import pytest
from pxr import Usd, UsdValidation

from refscene.checks.record import Check
from refscene.checks.trial import Trial
from refscene.config.compose import load_config
from refscene.config.run_config import RunConfig
from refscene.engines.protocol import Engine, Simulation
from refscene.engines.registry import PACKAGES, installed, open_engine
from refscene.pipeline.run import Run
from refscene.pipeline.runner import make_scene
from refscene.scene.theta import Streams
from refscene.storage.hashing import hash_tree
from refscene.usd.edit import set_theta

_ENGINES = [pytest.param(n, marks=pytest.mark.skipif(not installed(n), reason="not installed")) for n in PACKAGES]
_SHADERS = "usdShadeValidators:ShaderSdrCompliance"
"""usd-core ships without the definitions that this validator looks UsdPreviewSurface up in."""


class Conformance:
    overrides: ClassVar[tuple[str, ...]]
    config_dir: ClassVar[Path | None] = None
    seeds: ClassVar[tuple[int, ...]] = (0, 1)
    """Two or more."""

    @pytest.fixture
    def output_root(self, tmp_path_factory: pytest.TempPathFactory) -> Path:
        return tmp_path_factory.getbasetemp() / "outputs"

    def config(self, root: Path, *more: str) -> RunConfig:
        shared = ("engine=mujoco", "renderer=draft", f"seed={self.seeds[0]}")
        return replace(load_config(*shared, *self.overrides, *more, config_dir=self.config_dir), output_root=root)

    def test_it_is_published_and_its_usd_is_valid(self, output_root: Path) -> None:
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
        config = self.config(output_root, "until=sample")
        first, second = (hash_tree(make_scene(config, tmp_path / name).folder / "hidden") for name in "ab")
        assert first == second, f"These differ: {sorted({name for name, _ in first.items() ^ second.items()})}"

    def test_theta_follows_the_seed_and_lies_in_its_prior(self, output_root: Path) -> None:
        config = self.config(output_root)
        drawn = [config.family.sample(Streams(seed), config.robot, config.cameras).scene.theta for seed in self.seeds]
        assert len({str(theta) for theta in drawn}) == len(self.seeds) > 1, "Two seeds have one θ."
        assert all(p.prior[0] <= p.value <= p.prior[1] for theta in drawn for p in theta.values()), drawn

    def test_the_engines_pass_it_and_agree(self, output_root: Path) -> None:
        for seed in self.seeds:
            config = self.config(output_root, f"seed={seed}", "engine=auto", "until=validate")
            checks = make_scene(config).checks["validate"]
            assert all(any(check.status == "passed" for check in checks[name]) for name in config.engines)

    @pytest.mark.parametrize("engine", _ENGINES)
    def test_a_wrong_value_of_any_theta_fails_a_check(self, output_root: Path, tmp_path: Path, engine: str) -> None:
        """For a θ that acts, a check must fail by what the scene does: the engine's readings are the right ones."""
        config = self.config(output_root, "until=sample")
        run, unnoticed = make_scene(config), []
        for key, usd in _mistaken(run, tmp_path):
            acts = not run.scene.theta[key].inert
            loader = _RightReadings(open_engine(engine), run.usd, usd) if acts else open_engine(engine)
            trial = Trial(loader, run.usd if acts else usd, run.scene, config.robot, run.ground_truth.plans)
            if not first_failure(config, trial):
                unnoticed.append(key)
        assert not unnoticed, f"No check failed with a wrong {unnoticed}."


class _Failed(BaseException):
    """No family's code catches it."""


def first_failure(config: RunConfig, trial: Trial, id: str | None = None) -> Check | None:
    """Of any of the family's checks, or of one. It stops there, which mostly spares the scripted task."""
    make = Check.of

    def is_sought(check: Check) -> bool:
        return check.failed and id in (None, check.id)

    def of(*arguments: Any, **named: Any) -> Check:
        if is_sought(check := make(*arguments, **named)):
            raise _Failed(check)
        return check

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Check, "of", of)
        try:
            return next(filter(is_sought, config.family.check(trial, config.limits).checks), None)
        except _Failed as failed:
            return failed.args[0]


def _mistaken(run: Run, folder: Path) -> Iterator[tuple[str, Path]]:
    for key, value in run.theta.items():
        usd = shutil.copytree(run.usd.parent, folder / key, copy_function=shutil.copyfile) / run.usd.name
        set_theta(usd, {key: (value + 0.25) % 1 if key.endswith(".restitution") else 2 * value})
        yield key, usd


@dataclass
class _RightReadings:
    """An engine that simulates one file, and answers questions about its parameters from another."""

    engine: Engine
    right: Path
    wrong: Path

    def __post_init__(self) -> None:
        self.name = self.engine.name
        with closing(self.engine.load(self.right)) as simulation:
            self._bodies = {name: simulation.read_body(name) for name in simulation.body_names}
            self._joints = {name: simulation.read_joint(name) for name in simulation.joint_names}

    def load(self, usd: Path) -> Simulation:
        simulation: Any = self.engine.load(self.wrong)
        simulation.read_body, simulation.read_joint = self._bodies.__getitem__, self._joints.__getitem__
        return simulation

    def loader(self, usd: Path) -> Callable[[], Simulation]:
        return lambda: self.load(usd)
