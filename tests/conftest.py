import os
import re
import shutil
import signal
from functools import cache
from unittest import mock

import pytest
from helpers import BENCHMARK, BLIND, PROJECT, QUICK, RECORD, SMALL_HOUSEHOLD, SMALL_TABLETOP, Bench
from hypothesis import settings
from playwright.sync_api import sync_playwright
from servers import Endpoint

import refscene
from refscene.cli.main import main
from refscene.config import compose
from refscene.conformance import Conformance
from refscene.episodes import find_recordings
from refscene.processes.serving import collect_garbage_rarely
from refscene.storage.files import link_tree

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A background job starts with Ctrl-C ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

collect_garbage_rarely()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that need the browser or an install are never in the quickest."""
    for item in items:
        if "page" in item.fixturenames or item.get_closest_marker("install"):
            item.add_marker(pytest.mark.ci)
        # The conformance tests are inherited, so they cannot be marked where they stand.
        if item.cls and issubclass(item.cls, Conformance):
            # The ramp repeats the household's tests on a further declared family.
            is_long = re.search(r"small_errors|and_agree|\[physx\]|TestRamp", item.nodeid)
            item.add_marker(pytest.mark.slow if is_long else pytest.mark.ci)


@pytest.fixture(scope="session", autouse=True)
def compose_once():
    """Hydra takes a third of a second to compose a config, and many tests ask for the same one."""
    afresh, once = compose.compose_config, cache(compose.compose_config)
    with mock.patch.object(
        compose, "compose_config", lambda overrides, folder: (afresh if folder else once)(overrides, folder)
    ):
        yield


@pytest.fixture(scope="session")
def root(tmp_path_factory, worker_id):
    """One output root for every test and worker, so that they share the robot, the views and whole runs."""
    base = tmp_path_factory.getbasetemp()
    return (base if worker_id == "master" else base.parent) / "outputs"


@pytest.fixture(scope="session")
def load(root):
    return lambda *overrides: refscene.load_config(f"output_root='{root}'", *overrides)


@pytest.fixture(scope="session")
def quick(load):
    """The kitchen on MuJoCo, in draft at half size."""
    return load(*QUICK)


@pytest.fixture(scope="session")
def published(quick):
    """Shared: read it, or take `copied`."""
    return refscene.make_scene(quick)


@pytest.fixture
def new_root(root, published, tmp_path):
    """An output root, tmp_path/outputs, with no run or view. It shares only the converted robot and the textures."""
    for kind in ("robots", "textures"):
        for entry in (root / "cache" / kind).glob("[0-9a-f]*"):
            link_tree(entry, tmp_path / "outputs/cache" / kind / entry.name)
    return tmp_path / "outputs"


@pytest.fixture
def copied(published, tmp_path):
    shutil.copytree(published.folder, tmp_path / "run", copy_function=shutil.copyfile)
    return refscene.load_run(tmp_path / "run")


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    bench.ask()  # lets go of any seed that still stalls


@pytest.fixture
def verb(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["refscene", *map(str, arguments)])
        with pytest.raises(SystemExit) as end, mock.patch.dict(os.environ):
            main()
        code, output = end.value.code, capsys.readouterr()
        return (1, output.out + code) if isinstance(code, str) else (code, output.out + output.err)

    return call


@pytest.fixture(scope="session")
def tabletop(load):
    """Shared, as `published` is."""
    return refscene.make_scene(load(*SMALL_TABLETOP, "seed=848", "demo_views=false"))


@pytest.fixture(scope="session")
def household(load):
    """Shared, as `published` is. It has a closed carton, a ball, and a cupboard with a sprung door."""
    return refscene.make_scene(load(*SMALL_HOUSEHOLD, "seed=0"))


@pytest.fixture(scope="session")
def door(root):
    overrides = ("family=door", *QUICK[:2], "demo_views=false", f"output_root='{root}'")
    return refscene.make_scene(refscene.load_config(*overrides, config_dir=PROJECT / "examples/door"))


@pytest.fixture(scope="session")
def pushing(load):
    """Configs for episodes on the tabletop of seed 848."""
    return lambda *overrides: load("family=tabletop", "seed=848", "engine=mujoco", *overrides)


@pytest.fixture(scope="session")
def recorded(pushing):
    """The expert's push, with two small cameras at 5 frames a second. Read it, or copy it."""
    sensors = "extension.extension_cfg_dict.data_collect.observer_cfgs.1"
    config = pushing(
        "extension=record",
        *(f"{sensors}.{key}" for key in ("width=96", "observe_depth=true", "observe_mask=true")),
        f"{RECORD}.record_observer_names=[robot,front_right,wrist_cam]",
        f"{RECORD}.postprocess_list=[hdf5,video,png_depth,preview_video]",
        f"{RECORD}.record_fps=5",
        f"{BENCHMARK}.required_observer_names=[robot]",
        f"{BENCHMARK}.in_process=true",
    )
    return find_recordings(refscene.run_episodes(config).recording_folders[0])[0]


@pytest.fixture(scope="session")
def two_arms(load):
    """Configs for one episode of a task, by default with the agent."""

    def config(task, *overrides, extension="agent"):
        one = (f"{BENCHMARK}.episode_num=1", f"{BENCHMARK}.in_process=true")
        one += BLIND * (extension == "inject")
        return load(
            "family=bimanual",
            f"family.task={task}",
            "seed=0",
            "engine=mujoco",
            f"extension={extension}",
            *one,
            *overrides,
        )

    return config


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server


@pytest.fixture
def page():
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser, args=["--enable-unsafe-swiftshader"]).new_page()
