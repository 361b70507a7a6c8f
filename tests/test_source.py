"""Rules about the source that no linter holds."""

import doctest
import inspect
import re
from importlib import import_module

from helpers import PROJECT
from release.surface import is_ours, public_objects

SOURCES = {path.relative_to(PROJECT / "refscene"): path.read_text() for path in (PROJECT / "refscene").rglob("*.py")}


def offenders(pattern, allowed=()):
    return [str(path) for path, text in SOURCES.items() if path.parts[0] not in allowed and re.search(pattern, text)]


def test_nothing_is_random_but_by_the_seed():
    assert offenders(r"import (random|uuid)\b|default_rng\(\)|np\.random\.(?!Generator|PCG64|SeedSequence)") == []


def test_only_what_runs_the_stages_or_serves_reads_the_clock():
    assert offenders(
        r"(import|from) (time|datetime)\b", allowed=("pipeline", "sweeps", "cli", "viewer", "hardware")
    ) == [
        "episodes/extensions/server.py"  # which can run in real time
    ]


def test_nothing_is_unpickled_or_evaluated():
    assert offenders(r"import pickle|allow_pickle=True|(?<![.\w])(eval|exec)\(|yaml\.(unsafe_)?load\(") == []


def test_no_code_outside_families_names_a_family():
    names = [path.stem for path in (PROJECT / "conf/family").glob("*.yaml") if path.stem != "declared"]  # a base
    assert len(names) >= 3
    assert offenders(f"(?i)({'|'.join(names)})(?!_connections)", allowed=("families",)) == []  # Inspect's key


def test_no_text_or_list_is_multiplied_by_a_condition():
    assert offenders(r"[\"\]] \* (bool\(|\(\w[^()]* (>|<|==|!=|is|in) )") == []


def test_no_docstring_is_a_fragment_that_leans_on_the_line_above():
    assert offenders(r'\n *"""(Of|In|By|Its|For|To|From|Or|And|With|It|They|Those) ') == []


def test_every_public_function_and_class_has_an_example_and_names_its_arguments():
    problems = []
    for name, value in public_objects():
        if not (is_ours(value) and (inspect.isfunction(value) or inspect.isclass(value))):
            continue
        text = value.__doc__ or ""
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        if not text or not ("Examples:" in text or is_error):
            problems.append(f"{name} has no example")
        arguments = inspect.signature(value).parameters if inspect.isfunction(value) else ()
        problems += [f"{name} does not describe {argument}" for argument in arguments if f"{argument}:" not in text]
    assert problems == []


def test_the_examples_in_docstrings_print_what_they_show():
    names = [".".join(("refscene", *path.with_suffix("").parts)) for path, text in SOURCES.items() if ">>> " in text]
    results = [
        doctest.testmod(import_module(name.removesuffix(".__init__")), optionflags=doctest.ELLIPSIS) for name in names
    ]
    assert sum(result.failed for result in results) == 0 and sum(result.attempted for result in results) > 100
