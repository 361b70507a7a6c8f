"""Describe what programs can rely on: the public names with their arguments, the config keys, the flags and the routes.

Run with a release's Python, this prints the description that test_promises.py holds later versions to.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
from importlib import import_module
from pathlib import Path

import pydantic
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

import refscene
from refscene.cli.main import VERBS

MODULES = {
    **dict.fromkeys(
        f"refscene{name}" for name in ("", ".kit", ".episodes", ".agent", ".taskgraph", ".improve", ".lab", ".hardware")
    ),
    "refscene.episodes.stereotype": ["configclass", "field", "register_config", "register_model"],
    "refscene.gym": ["SceneEnv", "SceneVectorEnv"],
    "refscene.conformance": ["Conformance"],
}
CONF = Path(refscene.__file__).parents[1] / "conf"


def public_objects():
    for module_name, names in MODULES.items():
        module = import_module(module_name)
        for name in names or module.__all__:
            yield f"{module_name}.{name}", getattr(module, name)


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("refscene")


def arguments(function):
    """Each as `name`, `name=default`, or with `*` in front if it cannot be given by position."""
    found = []
    if inspect.isclass(function) and issubclass(function, pydantic.BaseModel):
        function.model_rebuild()  # until then, its signature is **data
    for parameter in inspect.signature(function).parameters.values():
        star = "" if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD) else "*"
        default = parameter.default
        is_plain = default is None or isinstance(default, bool | int | float | str | tuple)
        is_optional = default is not parameter.empty or parameter.kind in (
            parameter.VAR_POSITIONAL,
            parameter.VAR_KEYWORD,
        )
        found.append(star + parameter.name + (f"={default!r}" if is_plain else "=..." if is_optional else ""))
    return found


def signatures():
    """The arguments of each public function, class and method. What cannot be called has None."""
    found = {}
    for name, value in public_objects():
        found[name] = arguments(value) if inspect.isfunction(value) else None
        if not (inspect.isclass(value) and is_ours(value)):
            continue
        if dataclasses.is_dataclass(value) or issubclass(value, pydantic.BaseModel):
            found[name] = arguments(value)
        for base in filter(is_ours, value.__mro__):
            for member in {*vars(base), *inspect.get_annotations(base)}:
                if member == "__init__" and found[name] is None and inspect.isfunction(value.__init__):
                    found[name] = arguments(value.__init__)[1:]
                elif not member.startswith(("_", "model_")):
                    own = inspect.getattr_static(value, member, None)
                    own = getattr(own, "__func__", own)
                    found[f"{name}.{member}"] = arguments(own) if inspect.isfunction(own) else None
    return dict(sorted(found.items()))


def flatten(data, prefix=""):
    for key, value in data.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")


def config_keys():
    """The keys of the default config, and those that each option of each group adds to them."""
    groups = (
        "family",
        "robot",
        "engine",
        "renderer",
        "validation",
        "cluster",
        "extension",
        "harness",
        "planner",
        "experiment",
    )
    options = [f"{group}={path.stem}" for group in groups for path in sorted((CONF / group).glob("*.yaml"))]
    with initialize_config_dir(str(CONF), version_base="1.3"):
        return {
            option: sorted(flatten(OmegaConf.to_container(compose("config", option.split()))))
            for option in ("", *options)
        }


def stereotypes():
    """The fields of every built-in extension, observer, goal, policy and planner."""
    for option in ("family=bimanual extension=agent_record", "family=tabletop extension=benchmark"):
        refscene.load_config("engine=mujoco", *option.split())
    refscene.episodes.Task(goals=[{"stereotype": "joint", "joint_name": "any", "at_least": 0.0}])
    configs = refscene.episodes.stereotype._configs
    return {f"{kind} {name}": arguments(config) for (kind, name), config in sorted(configs.items()) if is_ours(config)}


def flags():
    found = {}
    for verb in VERBS:
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            import_module(f"refscene.cli.{verb.replace('-', '_')}").main(["--help"])
        found[verb] = sorted(set(re.findall(r"--[a-z][a-z-]*", text.getvalue().partition("\n\n")[0])))
    return found


def routes():
    controllers = import_module("refscene.episodes.extensions.server").CLASSES
    return {
        f"/{group}/{name}": arguments(method)[1:]
        for group, controller in controllers.items()
        for name, method in inspect.getmembers(controller, lambda member: hasattr(member, "is_api"))
    }


if __name__ == "__main__":
    keys = config_keys()
    added = {option: [key for key in own if not option or key not in keys[""]] for option, own in keys.items()}
    parts = {"signatures": signatures(), "stereotypes": stereotypes(), "routes": routes(), "flags": flags()}
    text = json.dumps(parts | {"config_keys": added}, indent=1, ensure_ascii=False)
    print(re.sub(r"\n {3}|\n {2}(?=])", " ", text))  # a line for each entry
