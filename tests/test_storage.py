import itertools
import os
import shutil
from pathlib import Path

import pytest

from refscene.storage.cache import Cache
from refscene.storage.files import write_text
from refscene.storage.swap import finish_swap, swap_in

ENTRIES = ("truth", "bundle", "observation")


class Killed(BaseException):
    pass


def test_a_swap_cut_at_any_rename_never_mixes_old_and_new(tmp_path, monkeypatch):
    rename = Path.rename
    for allowed in itertools.count():
        target, budget = tmp_path / str(allowed), iter(range(allowed))
        for entry in ENTRIES:
            write_text(target / entry / "file", "old")
            write_text(target / "new" / entry / "file", "new")

        def dying(path, destination, budget=budget):
            if next(budget, None) is None:
                raise Killed
            return rename(path, destination)

        def held(target=target):
            return [(target / entry / "file").read_text() if (target / entry).exists() else None for entry in ENTRIES]

        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", dying)
            try:
                swap_in(target / "new", target, ENTRIES)
                break
            except Killed:
                pass
        present = [age for age in held() if age]
        assert len(set(present)) <= 1
        assert held()[: len(present)] == present
        finish_swap(target)
        assert held() == ["new" if allowed else "old"] * 3
    assert allowed > 6


@pytest.fixture
def provide(tmp_path):
    def provide(target, key="key", salt=""):
        return Cache(tmp_path / "cache", salt).provide(
            "kind", key, lambda f: (f / "a").write_text(key), tmp_path / target
        )

    return provide


def test_the_cache_makes_each_entry_once(tmp_path, provide):
    assert [provide("1"), provide("2"), provide("3", key="other"), provide("4", salt="new")] == [
        False,
        True,
        False,
        False,
    ]
    assert (tmp_path / "1/a").samefile(tmp_path / "2/a")
    shutil.rmtree(tmp_path / "cache")
    assert (tmp_path / "2/a").read_text() == "key"


def test_a_damaged_entry_is_made_again(tmp_path, provide):
    provide("1")
    (tmp_path / "1/a").chmod(0o644)
    (tmp_path / "1/a").write_text("damaged")
    assert not provide("2")
    assert (tmp_path / "2/a").read_text() == "key"


def test_files_are_copied_where_they_cannot_be_linked(tmp_path, provide, monkeypatch):
    def refuse(*_):
        raise OSError("too many links")

    monkeypatch.setattr(os, "link", refuse)
    assert [provide("1"), provide("2")] == [False, True]
    assert (tmp_path / "2/a").read_text() == "key"
