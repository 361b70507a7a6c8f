"""The manual's tutorial and worked family run as they are written, and its API reference names everything."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

pytestmark = pytest.mark.ci

DOCS = Path(__file__).parents[1] / "docs"
FENCE = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
INTERPRETERS = {"sh": ("bash", "-euo", "pipefail", "-c"), "python": (sys.executable, "-c")}


def run(language, code, folder):
    """Run one block as a reader would, with this environment's programs first on the path, and return its output."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        [*INTERPRETERS[language], code],
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, f"{code}\n{result.stdout}"
    return result.stdout


def lines_without_times(text):
    return [re.sub(r"passed in [\d.]+ s", "passed", line).rstrip() for line in text.splitlines()]


def assert_quoted_in_order(quote, output):
    printed = iter(lines_without_times(output))
    for line in lines_without_times(quote):
        if line not in ("", "..."):
            assert line in printed, f"The page quotes a line that was not printed there:\n{line}\n\n{output}"


@pytest.mark.parametrize("part", ["table", pytest.param("scene", marks=pytest.mark.slow)])
def test_the_tutorial_prints_what_it_quotes(tmp_path, part):
    table, scene = map(FENCE.findall, (DOCS / "tutorial.md").read_text(encoding="utf-8").split("## Make a scene"))
    assert "pip install" in table[0][2]
    assert sum(len(code.splitlines()) for language, _, code in table if language == "sh") <= 6
    (tmp_path / ".venv").symlink_to(sys.prefix)
    (tmp_path / "examples").symlink_to(DOCS.parent / "examples")
    blocks = table[1:] if part == "table" else scene
    assert blocks
    for (language, _, code), (quoted_as, _, quote) in zip(blocks[::2], blocks[1::2], strict=True):
        assert quoted_as == "text", f"The page does not show the output of:\n{code}"
        assert_quoted_in_order(quote, run(language, code, tmp_path))


def test_the_family_in_the_guide_passes_its_checks(tmp_path):
    blocks = FENCE.findall((DOCS / "guides/families.md").read_text(encoding="utf-8"))
    for _, name, code in blocks:
        if name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            with (tmp_path / name).open("a", encoding="utf-8") as file:
                file.write(code)
    output = run("sh", "refscene --config-dir block family=block seed=1 engine=mujoco until=validate", tmp_path)
    assert "Checks: 4 passed" in output


@pytest.mark.parametrize("page", ["refscene", "kit", "episodes", "agent", "taskgraph", "improve"])
def test_the_api_reference_has_every_public_name(page):
    module = "refscene" if page == "refscene" else f"refscene.{page}"
    text = (DOCS / f"api/{page}.md").read_text(encoding="utf-8")
    table = "".join(line for line in text.splitlines() if line.startswith("|"))
    names = import_module(module).__all__
    assert [name for name in names if f"`{name}`" not in table] == []
    assert [name for name in names if f"::: {module}.{name}\n" not in text] == []
