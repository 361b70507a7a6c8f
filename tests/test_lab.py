"""The lab: its tools, its budget, its MCP server with the official client, and its use by `evaluate`."""

import io
import json
import re
import shutil
import sys
import threading

import anyio
import numpy as np
import pytest
from helpers import PROJECT, command
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from PIL import Image
from test_studies import KEY, MODEL, replies, said

import refscene
from refscene.lab import Lab, LabError, server
from refscene.lab.apparatus import Apparatus

DROP = {"body": "object_1", "height": 0.1}


@pytest.fixture(scope="module")
def exported(tabletop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(tabletop.folder, folder / "run", copy_function=shutil.copyfile)
    return refscene.export(refscene.ReferenceStore(folder / "run"), "text-none-lab", folder / "export")


@pytest.fixture
def reopen(exported, request):
    session = re.sub(r"\W", "_", request.node.name)[:100]
    return lambda: Lab(exported.folder, exported.ids[0], session=session)


@pytest.fixture
def lab(reopen):
    return reopen()


def test_a_repeat_has_fresh_noise_and_a_restart_does_not_refill_the_budget(lab, reopen):
    first, second = (lab.call("drop", **DROP, returns="both") for _ in range(2))
    assert np.std(first.measurements[:, 1:4] - second.measurements[:, 1:4]) == pytest.approx(1e-4 * 2**0.5, rel=0.2)
    assert first.image != second.image and Image.open(io.BytesIO(first.image)).size == (1280, 540)
    assert (first.data["budget_left"], reopen().budget_left) == (7, 6)
    assert reopen().call("recall", number=1) == first
    assert "measurements" not in lab.call("tilt", body="object_1", angle_deg=40, returns="frames").data
    for _ in range(5):
        reopen().call("drive", joint="drawer_slide", effort=2, duration_s=0.2)
    with pytest.raises(LabError, match="budget of 8 experiments is spent"):
        reopen().call("drop", **DROP)
    assert lab.call("look", subject="drawer_slide").image and len(lab.call("look").data["experiments_made"]) == 8
    assert [is_same for _, is_same in reopen().replay()] == [True] * 8


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("weigh", {}, "There is no tool 'weigh'"),
        ("drop", {"body": "object_1"}, "height: it is missing"),
        ("drop", DROP | {"height": "high"}, "it must be a number"),
        ("drop", DROP | {"height": float("nan")}, "finite"),
        ("drop", DROP | {"height": 3}, "less than or equal to 0.5"),
        ("drop", DROP | {"mass": True}, "no such key"),
        ("drop", DROP | {"body": "item_0"}, "no free body 'item_0'"),
        ("drop", DROP | {"body": "drawer"}, "no free body"),
        ("push", {"body": "object_1", "force": [1e308, 1e308, 0], "duration_s": 0.1}, "may be at most"),
        ("push", {"body": "object_1", "force": [0.1, 0], "duration_s": 0.1}, "at least 3"),
        ("push", {"body": "object_1", "force": [0.1, 0, 0], "duration_s": 0.1, "point": [1, 0, 0]}, "must lie between"),
        ("drive", {"joint": "drawer_slide", "effort": -500, "duration_s": 0.1}, "may be at most"),
        ("recall", {"number": 1}, "you have made 0"),
        ("look", {"subject": "floor"}, "no free body or joint"),
        ("submit", {"theta": {"object_1.mass": -1}}, "was not taken"),
        ("submit", {"theta": {"object_1.mass": 1, "object_1.colour": 1}}, "object_1.colour"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause_and_costs_nothing(lab, tool, arguments, message):
    with pytest.raises(LabError, match=message):
        lab.call(tool, **arguments)
    assert lab.budget_left == 8 and not lab.answer_file.exists()


def test_a_second_process_is_refused_while_an_experiment_runs(lab, reopen, monkeypatch):
    other, refusals, measure = reopen(), [], Apparatus.measure

    def interrupted(*arguments):
        with pytest.raises(LabError, match="busy") as refusal:
            other.call("drop", **DROP)
        refusals.append(refusal)
        return measure(*arguments)

    monkeypatch.setattr(Apparatus, "measure", interrupted)
    lab.call("drop", **DROP)
    assert (len(refusals), lab.budget_left) == (1, 7)


@settings(max_examples=12)
@given(
    st.tuples(*[st.floats(-0.57, 0.57)] * 3), st.tuples(*[st.sampled_from([0, 1])] * 3), st.sampled_from([0, 0.01, 2])
)
def test_the_hardest_pushes_give_tables_of_one_size_and_finite_numbers(exported, force, corner, height):
    lab = Lab(exported.folder, exported.ids[0], session=f"push-{hash((force, corner, height))}")
    bounds = lab.observation.lab.bounds["object_1"]
    point, force = np.where(corner, bounds.high, bounds.low).tolist(), [bounds.max_force * each for each in force]
    table = lab.call("push", body="object_1", force=force, point=point, duration_s=0.5, height=height).measurements
    assert table.shape == (73, 8) and np.isfinite(table).all()


@pytest.mark.ci
def test_nothing_that_is_free_depends_on_theta(load, lab, tmp_path):
    from helpers import SMALL_TABLETOP

    twin = refscene.make_scene(load(*SMALL_TABLETOP, "seed=848", "demo_views=false", "twin=2"))
    shutil.copytree(twin.folder, tmp_path / "run", copy_function=shutil.copyfile)
    done = refscene.export(refscene.ReferenceStore(tmp_path / "run"), "text-none-lab", tmp_path / "export")
    other = Lab(done.folder, done.ids[0])
    assert (other.observation.manifest, other.tools) == (lab.observation.manifest, lab.tools)
    for subject in ("", "object_1", "drawer_slide"):
        assert other.call("look", subject=subject) == lab.call("look", subject=subject)


def test_the_solver_chooses_its_experiments_and_its_submission_is_scored(exported, lab):
    lab.call("drop", **DROP)  # it goes on from what is there, whether or not that is of use
    found = refscene.lab.identify(lab)
    assert lab.budget_left == 0 and not found.refused
    assert all(key.endswith("contact_friction") for key in found.unrevealed)
    assert refscene.score(exported.folder, lab.answer_file.parent, behaviour=False).skill.mean > 0.6


def test_a_lab_names_what_it_cannot_open(exported, published, tmp_path, verb):
    assert "no package '../x'" in verb("lab", exported.folder, "../x")[1]
    assert "cannot name a session" in verb("lab", exported.folder, exported.ids[0], "--session", "../x")[1]
    shutil.copytree(exported.folder, tmp_path / "far/export")
    assert "is not near it" in verb("lab", tmp_path / "far/export", exported.ids[0])[1]
    assert "is not near it" in verb("evaluate", tmp_path / "far/export", "--to", tmp_path / "study")[1]
    assert (
        verb("lab", tmp_path / "far/export", exported.ids[0], "--answer-key", exported.answer_key, "--replay")[0] == 0
    )


def test_the_official_client_runs_a_whole_session_on_stdio(exported, verb):
    program, *arguments = command("lab", exported.folder, exported.ids[0], "--session", "stdio")

    async def session():
        async with Client(StdioServerParameters(command=program, args=arguments)) as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert names == ["look", "push", "drop", "tilt", "drive", "recall", "submit"]
            assert json.loads((await client.call_tool("look", {})).content[0].text)["budget_left"] == 8
            text, picture = (await client.call_tool("drop", DROP | {"returns": "both"})).content
            assert picture.mime_type == "image/jpeg" and "time_s,x_m" in text.text
            refused = await client.call_tool("drop", DROP | {"height": 9})
            assert refused.is_error and "0.5" in refused.content[0].text
            submitted = await client.call_tool("submit", {"theta": {"object_1.restitution": 0.4}})
            assert "drawer.mass" in json.loads(submitted.content[0].text)["missing"]

    anyio.run(session)
    replay = ("lab", exported.folder, exported.ids[0], "--session", "stdio", "--replay")
    assert verb(*replay)[0] == 0 and "1 experiment replayed" in verb(*replay)[1]
    entry = next(exported.answer_key.parent.glob("*-lab/stdio/transcripts/*/000001.json"))
    entry.write_text(entry.read_text().replace('"height": 0.1', '"height": 0.2', 1))
    assert verb(*replay)[0] == 1


def test_over_http_a_concurrent_call_is_refused_replies_wait_for_the_tick_and_a_crash_says_nothing(
    lab, monkeypatch, capsys
):
    results, waits, _sleep_until, has_begun = [], [], anyio.sleep_until, threading.Event()

    async def held(deadline):
        waits.append(deadline)
        has_begun.set()
        while not results:  # until the second call has been answered
            await anyio.sleep(0.01)

    async def session(address):
        async with Client(address) as client:

            async def drop():
                results.append(await client.call_tool("drop", DROP))

            async with anyio.create_task_group() as group:
                group.start_soon(drop)
                await anyio.to_thread.run_sync(has_begun.wait)
                results.append(await client.call_tool("look", {}))
            monkeypatch.setattr(Apparatus, "measure", lambda *_: {}["the mass is 0.0417"])
            await drop()

    monkeypatch.setattr(anyio, "sleep_until", held)
    with server.serving_on_loopback(lab) as address:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/mcp/[\w-]{22}", address)
        anyio.run(session, address)
    assert [result.is_error for result in results] == [True, False, True] and "busy" in results[0].content[0].text
    assert "0.0417" not in results[2].content[0].text + capsys.readouterr().err
    assert (len(waits), lab.budget_left) == (1, 7)


def using(tool, arguments):
    return said(
        None,
        "tool_calls",
        tool_calls=[{"id": "c", "type": "function", "function": {"name": tool, "arguments": arguments}}],
    )


@pytest.fixture
def model(endpoint, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, value in {"MINE_API_KEY": KEY, "MINE_BASE_URL": endpoint.address, "XDG_DATA_HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    return endpoint


@pytest.mark.ci
def test_a_model_gets_the_same_tools(exported, model, lab):
    model.replies = [
        using("drop", json.dumps(DROP | {"returns": "both"})),
        using("drop", "{height: high"),
        using("submit", json.dumps({"theta": {"object_1.restitution": 0.4}})),
        said("That is all."),
    ]
    assert refscene.evaluate(exported.folder, to="study", models=[MODEL], baselines=[]).is_complete
    (reply,) = replies()
    assert (reply.estimate, reply.input_tokens) == ({"object_1.restitution": 0.4}, 4 * 90)
    assert [tool["function"]["name"] for tool in model.requests[0]["tools"]] == list(lab.tools)
    assert all(part in json.dumps(model.requests[1]) for part in ("time_s,x_m", "data:image/jpeg"))
    assert "-> drop" in reply.text


def test_a_model_that_never_stops_is_cut_off(exported, model):
    model.replies = [using("recall", '{"number": 1}')]
    refscene.evaluate(exported.folder, to="study", models=[MODEL], baselines=[])
    assert ([reply.outcome for reply in replies()], len(model.requests)) == (["cut_off"], 26)


@pytest.mark.slow
def test_a_command_gets_the_servers_address(exported, tmp_path):
    agent = f"{sys.executable} {PROJECT / 'examples/lab_agent.py'}"
    assert refscene.evaluate(exported.folder, to=tmp_path / "study", commands=[agent], name="mine").is_complete
    rows = {row.model: row for row in refscene.table(tmp_path / "study").rows}
    assert rows["mine"].errors["mass"].mean < 0.03 and rows["identify"].errors["mass"].mean < 0.01


@pytest.mark.ci
def test_a_model_is_sent_the_frames_of_each_clip(published, model, tmp_path):
    shutil.copytree(published.folder, "run", copy_function=shutil.copyfile)
    refscene.export(refscene.ReferenceStore("run"), "one_view-none-video-hard", "export")
    model.replies = [said(json.dumps(published.theta))]
    refscene.evaluate("export", to="study", models=[MODEL])
    parts = model.requests[0]["messages"][0]["content"]
    assert [part["image_url"]["url"][11:14] for part in parts[:-1]] == ["png", "jpe", "jpe", "jpe"]
    assert "drawer_slide-pull, drawer_slide-flick" in parts[-1]["text"]
    assert {row.model for row in refscene.table("study").rows if row.skill.mean > 0.6} == {MODEL, "identify"}
