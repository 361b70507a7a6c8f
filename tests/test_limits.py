"""Input that is far too large or too deep gets a short refusal, and a damaged cache is repaired."""

import json

import pytest
from helpers import copies

import refscene
from refscene.errors import InputError
from refscene.render import backend
from refscene.scoring.units import read_value
from refscene.storage.cache import Cache

LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 9)
)


def test_a_huge_answer_is_invalid_with_a_short_message_and_stops_no_other(published, tmp_path):
    texts = {
        "0.json": json.dumps({"theta": {"drawer.mass": "1" * 400_000 + " kg"}}),
        "1.yaml": "theta:\n" + "".join(f"  key_{n}: 1\n" for n in range(500_000)),
        "2.yaml": f"notes: *{'a' * 400_000}",
        "3.yaml": "[" * 400_000,
        "4.json": json.dumps({"theta": {"x" * 400_000: 1}}),
        "5.yaml": LAUGHS,
        "6.yaml": f"notes: {'word ' * 1_000_000}\ntheta: {{drawer.mass: 2}}",
    }
    key, answers = copies(published, tmp_path, len(texts))
    for name, text in texts.items():
        (answers / name).write_text(text)
    *invalid, scored = refscene.score(key, answers).scenes.values()
    assert [(scene.status, len(scene.message) <= 2000) for scene in invalid] == [("invalid", True)] * 6
    assert "more than 20000 values" in invalid[1].message and scored.theta["drawer.mass"].estimate == 2


@pytest.mark.parametrize("text", ["1", "1.", ".5", "-1.5e-3", "+2E4"])
def test_every_plain_number_is_still_read(text):
    assert read_value("drawer.mass", text.lstrip("-")) == abs(float(text))
    with pytest.raises(InputError):
        read_value("drawer.mass", f"{text}.{text}.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (LAUGHS, "more than 20000 values"),
        ("a: " + "[" * 500 + "]" * 500, "more than 40 deep"),
        ("a: &a [*a]", "values"),
    ],
    ids=["aliases", "deep", "endless"],
)
def test_a_config_file_that_would_never_load_is_refused(tmp_path, text, expected):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/huge.yaml").write_text(text)
    with pytest.raises(refscene.ConfigError, match=rf"huge\.yaml: .*{expected}"):
        refscene.load_config("experiment=huge", config_dir=tmp_path)


@pytest.mark.parametrize(
    "override",
    ["seed=" + "[" * 500 + "]" * 500, "+a" + ".a" * 500 + "=1", "seed=" + "${" * 500 + "a" + "}" * 500],
    ids=["list", "key", "interpolation"],
)
def test_a_deep_override_is_refused(verb, override):
    with pytest.raises(refscene.ConfigError, match="more than 40 deep"):
        refscene.load_config(override)
    status, output = verb(override)
    assert (status, len(output) < 200) == (1, True)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["seed=range(0,1000000000)"], "has 1000000000 jobs"),
        (["seed=range(0,2000)", "renderer.samples=range(1,1001)"], "has 2000000 jobs"),
        (["seed=range(0,5,0)"], "a step that is not zero"),
    ],
)
def test_a_huge_grid_is_refused_before_it_is_listed(verb, overrides, expected):
    status, output = verb("-m", *overrides)
    assert (status, expected in output) == (1, True), output


@pytest.mark.parametrize("damage", ["null", "[]", "{}", "7", '{"a": 1}', "[" * 100_000], ids=lambda text: text[:8])
def test_a_damaged_cache_file_is_made_again(tmp_path, monkeypatch, damage):
    def make(folder):
        for name in "ab":
            (folder / name).write_text(name)

    monkeypatch.setattr(backend, "works", lambda name: name == "llvm")
    cache = Cache(tmp_path / "cache")
    cache.provide("things", "key", make, tmp_path / "first")
    assert backend.choose_backend("auto", cache.root) == "llvm"
    for path in cache.root.rglob("*.json"):
        path.write_text(damage)
    assert not cache.provide("things", "key", make, tmp_path / "second")
    assert sorted(path.read_text() for path in (tmp_path / "second").iterdir()) == ["a", "b"]
    assert cache.provide("things", "key", make, tmp_path / "third")
    assert backend.choose_backend("auto", cache.root) == "llvm"


def test_windows_is_told_at_the_start(verb, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert verb("doctor") == (1, "Error: refscene does not run on Windows itself. Install it under WSL 2, or on Linux.")
    with pytest.raises(refscene.UnavailableError, match="WSL"):
        refscene.load_config()
