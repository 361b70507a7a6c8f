"""Rules about the source that no linter holds."""

import re

from helpers import PROJECT

SOURCES = {path.relative_to(PROJECT / "refscene"): path.read_text() for path in (PROJECT / "refscene").rglob("*.py")}


def offenders(pattern, allowed=()):
    return [str(path) for path, text in SOURCES.items() if path.parts[0] not in allowed and re.search(pattern, text)]


def test_nothing_is_random_but_by_the_seed():
    assert offenders(r"import (random|uuid)\b|default_rng\(\)|np\.random\.(?!Generator|PCG64|SeedSequence)") == []


def test_only_what_runs_the_stages_or_serves_reads_the_clock():
    assert offenders(r"(import|from) (time|datetime)\b", allowed=("pipeline", "sweeps", "cli")) == [
        "episodes/extensions/server.py"  # which can run in real time
    ]


def test_nothing_is_unpickled_or_evaluated():
    assert offenders(r"import pickle|allow_pickle=True|\b(eval|exec)\(|yaml\.(unsafe_)?load\(") == []


def test_no_code_outside_families_names_a_family():
    names = [path.stem for path in (PROJECT / "conf/family").glob("*.yaml")]
    assert len(names) >= 3
    assert offenders("(?i)" + "|".join(names), allowed=("families",)) == []
