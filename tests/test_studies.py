"""`evaluate` and `table`, with Inspect's real providers against a stand-in server, and with real commands."""

import csv
import io
import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from helpers import PROJECT, command, eventually
from playwright.sync_api import expect

import refscene
from refscene.studies.output import _multiple
from refscene.studies.settings import command_agent
from refscene.studies.store import Study

KEY = "sk-do-not-keep-0123456789"
MODEL = "openai-api/mine/m"
PROBES = "two_views-none-probes"


def said(text, finish_reason="stop", **more):
    choice = {"index": 0, "message": {"role": "assistant", "content": text, **more}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
    body = {"id": "c", "object": "chat.completion", "created": 1, "model": "m-1", "choices": [choice], "usage": usage}
    return {"body": json.dumps(body)}


def many(run, folder, condition, count):
    """An export that has one run's package under `count` ids, as if they were as many scenes."""
    done = refscene.export(refscene.ReferenceStore(run.folder), condition, folder / condition, folder / "answer_keys/k")
    key, sheet = (json.loads(path.read_text()) for path in (done.answer_key, done.folder / "export.json"))
    (answer,) = key["answers"].values()
    ids = [f"p{n}" for n in range(count)]
    for id in ids:
        shutil.copytree(done.folder / "packages" / done.ids[0], done.folder / "packages" / id)
    key["answers"] = {id: answer | {"record": answer["record"] | {"scene_id": f"scene-{id}"}} for id in ids}
    key["answers"]["p0"] = answer
    done.answer_key.unlink()
    done.answer_key.with_name(f"{key['export_id']}.json").write_text(json.dumps(key))
    (done.folder / "export.json").write_text(json.dumps(sheet | {"packages": ids}))
    return done.folder


@pytest.fixture
def export(copied, tmp_path, monkeypatch, endpoint):
    monkeypatch.chdir(tmp_path)
    for name, value in {"MINE_API_KEY": KEY, "MINE_BASE_URL": endpoint.address, "XDG_DATA_HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    endpoint.replies = [said(f"So:\n```json\n{json.dumps(copied.theta)}\n```")]
    return lambda condition="text-none", count=2: many(copied, tmp_path, condition, count)


def replies(folder="study"):
    study = Study(folder)
    return [reply for series in study.series() if series.agent.kind != "baseline" for reply in study.replies(series)]


def rows(*studies):
    return {row.model: row for row in refscene.table(*studies or ["study"]).rows}


def test_a_model_is_asked_once_for_each_repeat_and_appears_in_every_form_of_the_table(export, endpoint, verb):
    arguments = ("evaluate", export("two_views-partial"), "--to", "study", "--model", MODEL, "--repeats", 3)
    status, output = verb(*arguments, "--dry-run")
    assert (status, "make 6 calls" in output, "drawer.mass: the mass" in output) == (0, True, True)
    assert not endpoint.requests and not Path("study").exists()
    assert verb(*arguments, "--price", f"{MODEL}=1000,2000")[0] == verb(*arguments)[0] == 0
    assert len(endpoint.requests) == 6 and "make 0 calls" in verb(*arguments, "--dry-run")[1]
    parts = endpoint.requests[0]["messages"][0]["content"]
    assert [part["type"] for part in parts] == ["image_url", "image_url", "text"]
    assert "You are told these values" in parts[-1]["text"] and "2.1217" not in parts[-1]["text"]

    status, output = verb("table", "study", "--json", "t.json", "--csv", "t.csv", "--latex", "t.tex")
    assert f"{MODEL} is ahead of prior by 1.00" in output and "drawer.contact_friction is left out" in output
    best, *others = json.loads(Path("t.json").read_text())["rows"]
    assert (best["model"], best["condition"], best["skill"]) == (
        MODEL,
        "two_views-partial",
        {"mean": 1, "low": 1, "high": 1},
    )
    assert (best["scenes"], best["answers"], best["input_tokens"], best["cost_usd"]) == (2, 6, 540, pytest.approx(0.66))
    assert {row["model"] for row in others} == {"prior", "handbook"} and rows()["prior"].skill.mean == 0
    assert next(csv.DictReader(io.StringIO(Path("t.csv").read_text())))["skill.mean"] == "1.0"
    assert r"two\_views-partial" in Path("t.tex").read_text()
    assert rows("study", shutil.copytree("study", "copy")) == rows()

    from inspect_ai.log import list_eval_logs, read_eval_log

    (log,) = map(read_eval_log, list_eval_logs("study/logs"))
    assert (log.status, len(log.samples), log.results.scores[0].metrics["mean"].value) == ("success", 6, 1)


@pytest.mark.ci
def test_openais_and_anthropics_own_clients_work_side_by_side(export, endpoint, monkeypatch):
    def reply(request):
        usage, text = {"input_tokens": 9, "output_tokens": 1}, '{"drawer.mass": 2}'
        if "input" in request:
            part = {"type": "output_text", "text": text, "annotations": []}
            item = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [part]}
            body = {
                "object": "response",
                "status": "completed",
                "output": [item],
                "usage": usage | {"total_tokens": 10},
            }
        else:
            body = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text}], "usage": usage}
        return {"body": json.dumps({"id": "r", "model": request["model"], "stop_reason": "end_turn", **body})}

    endpoint.replies, models = [reply], ["openai/gpt-5", "anthropic/claude-sonnet-4-5"]
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_API_KEY", KEY)
    done = refscene.evaluate(
        export("one_view-none", 1), to="study", models=models, base_url=endpoint.address, options={"max_tokens": 99}
    )
    assert done.is_complete, done.tallies
    assert [(rows()[model].answered, rows()[model].input_tokens) for model in models] == [(1 / 3, 9)] * 2


@pytest.mark.ci
def test_ctrl_c_keeps_what_was_answered(export, endpoint):
    (good,), released = endpoint.replies, threading.Event()
    endpoint.replies = [good, lambda _: released.wait(60) and good]
    line = command("evaluate", export(), "--to", "study", "--model", MODEL, "--parallel", 1)
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: len(endpoint.requests) == 2)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    released.set()
    assert (process.returncode, "Traceback" in errors, len(replies())) == (130, False, 1), errors


@pytest.mark.ci
def test_a_changed_prompt_setting_or_package_never_reuses_a_reply(export, endpoint, copied, tabletop):
    folder, prompt = export(count=1), Path("mine.md")

    def calls(**options):
        before = len(endpoint.requests)
        refscene.evaluate(folder, to="study", models=[MODEL], baselines=(), **options)
        return len(endpoint.requests) - before

    prompt.write_text("Guess {{ withheld | join(', ') }}.\n{{ text }}")
    assert [calls(), calls(prompt=prompt), calls(prompt=prompt, retries=1)] == [1, 1, 0]
    prompt.write_bytes(b"\xef\xbb\xbf" + prompt.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert calls(prompt=prompt) == 0
    prompt.write_text("Guess again.")
    assert [calls(prompt=prompt), calls(options={"temperature": 0})] == [1, 1]
    assert calls(structured=True) == 1
    schema = endpoint.requests[-1]["response_format"]["json_schema"]["schema"]
    assert set(schema["properties"]["theta"]["required"]) == copied.theta.keys()
    assert len({row.settings.get("prompt_sha256") for row in rows().values()} - {None}) == 3 and len(rows()) == 6
    shutil.rmtree(folder / "packages/p0")
    shutil.copytree(tabletop.observations["text-none"], folder / "packages/p0")
    assert calls(prompt=prompt) == 1
    with pytest.raises(refscene.SetError, match="not the one in the answer key"):
        rows()


def test_the_width_of_a_wild_interval_is_shown_with_an_exponent():
    assert [_multiple(width) for width in (0, 32.554, 365079365079409.19)] == ["0.00", "32.55", "3.7e+14"]


@pytest.mark.ci
def test_the_four_ways_to_give_no_answer_are_told_apart_and_a_failure_is_never_scored(export, endpoint, verb):
    (good,), failure = endpoint.replies, {"status": 400, "body": '{"error": {"message": "no such thing"}}'}
    endpoint.replies = [
        {"status": 529},
        good,
        said("I cannot determine these."),
        said(None, refusal="No."),
        said("A drawer."),
        said("Let me think about", "length"),
        failure,
    ]
    arguments = ("evaluate", export(count=6), "--to", "study", "--model", MODEL, "--parallel", 1)
    status, output = verb(*arguments)
    assert (status, "no such thing" in output) == (1, True)
    row = rows()[MODEL]
    assert row.outcomes == {"answered": 1, "refused": 2, "unreadable": 1, "cut_off": 1, "failed": 1}
    assert (row.scenes, row.skill.mean, row.answered) == (5, pytest.approx(-3 / 5), 1 / 5)
    assert "1 call failed" in verb("table", "study")[1] and replies()[1].text == "I cannot determine these."
    endpoint.replies = [good]
    assert (verb(*arguments)[0], len(endpoint.requests), rows()[MODEL].scenes) == (0, 8, 6)


@pytest.mark.ci
def test_a_limit_holds_for_the_whole_study_and_a_dead_server_is_not_asked_for_ever(export, endpoint):
    ask = {"to": "study", "models": [MODEL], "baselines": (), "repeats": 20, "prices": {MODEL: (1e4, 1e4)}}
    folder = export(count=1)
    for limit, calls in (({"token_limit": 250}, 3), ({"token_limit": 250}, 3), ({"cost_limit": 4.5}, 5)):
        done = refscene.evaluate(folder, **ask, **limit)
        assert (len(endpoint.requests), done.is_complete, done.is_budget_spent) == (calls, False, True)
    endpoint.replies = [{"status": 404}]
    assert refscene.evaluate(folder, **ask, parallel=1).tallies[0].outcomes == {"answered": 5, "failed": 10}


@pytest.mark.slow
def test_after_a_kill_only_the_calls_in_flight_are_repeated_and_no_file_holds_the_key(export, endpoint, tmp_path):
    (good,), released = endpoint.replies, threading.Event()
    echoes = [{"status": s, "body": json.dumps({"error": {"message": f"Bad key {KEY}"}})} for s in (400, 401, 500)]
    endpoint.replies = [*echoes, *[said(f"{KEY} {{'drawer.mass': 2}}")] * 3, lambda _: released.wait(60) and good]
    line = command("evaluate", export(count=4), "--to", "study", "--model", MODEL, "--repeats", 2, "--parallel", 2)
    line += ["--retries", "0"]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
        eventually(lambda: len(endpoint.requests) == 8)
        process.send_signal(signal.SIGKILL)
    assert Counter(reply.outcome for reply in replies()) == {"failed": 3, "answered": 3}
    with next(Path("study/replies").glob("openai*.jsonl")).open("a") as file:
        file.write('{"package": "p0", "rep')  # as if the kill had come in the middle of a line
    released.set()
    endpoint.replies = [*echoes[:2], good]
    runs = [
        subprocess.run([*line, "--command", "echo $MINE_API_KEY | tee answer.json"], capture_output=True)
        for _ in range(2)
    ]
    assert ([run.returncode for run in runs], len(endpoint.requests)) == ([1, 0], 8 + 5 + 2)
    answered = [(reply.package, reply.repeat) for reply in replies() if reply.outcome == "answered"]
    assert sorted(answered) == [(f"p{n}", repeat) for n in range(4) for repeat in (1, 2)]

    import gzip

    import zipfile_zstd  # noqa: F401, which lets zipfile read Inspect's logs

    contents = [run.stdout + run.stderr for run in runs]
    for path in (
        path for folder in ("study", "inspect_ai") for path in (tmp_path / folder).rglob("*") if path.is_file()
    ):
        contents.append(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        if zipfile.is_zipfile(path):
            contents += map(zipfile.ZipFile(path).read, zipfile.ZipFile(path).namelist())
    assert sum(b"[key]" in data for data in contents) > 4 and not any(KEY.encode() in data for data in contents)


@pytest.mark.slow
def test_inspect_eval_runs_the_task_and_fills_a_study(export, endpoint):
    line = [Path(sys.executable).with_name("inspect"), "eval", "refscene/estimate", "-T", f"export={export()}"]
    subprocess.run([*line, "-T", "to=study", "--model", MODEL, "--epochs", "2", "--display", "none"], check=True)
    assert (rows()[MODEL].answers, rows()[MODEL].skill.mean, len(endpoint.requests)) == (4, 1, 4)
    assert refscene.evaluate("text-none", to="study", models=[MODEL], repeats=2, dry_run=True).tallies[0].missing == 0


@pytest.mark.ci
def test_a_command_gets_a_fresh_copy_and_a_time_limit_and_may_answer_in_three_ways(export, copied, tmp_path):
    folder, truth = export(count=1), json.dumps(copied.theta)
    commands = {
        "file": f"test ! -e used && touch used && grep -q skill TASK.md && echo '{truth}' > answer.json; echo no",
        "printed": f"test -f base_text.md && echo 'It is {truth}'",
        "rebuilt": f"cp {copied.folder}/bundle/scene.json .",
        "slow": f"sleep 60 & echo $! >> {tmp_path}/pids; wait",
        "crashing": "cat manifest.json; exit 3",
        "absent": "no-such-program",
    }
    done = refscene.evaluate(folder, to="study", commands=list(commands.values()), repeats=2, timeout_s=2, baselines=())
    assert "could read the answer key" in done.warnings[0]
    by_command = {row.settings.get("command"): row for row in rows().values()}
    found = {name: by_command[text] for name, text in commands.items()}
    assert {name: (dict(row.outcomes), row.skill and row.skill.mean) for name, row in found.items()} == {
        **dict.fromkeys(("file", "printed", "rebuilt"), ({"answered": 2}, 1)),
        "slow": ({"cut_off": 2}, -1),
        "crashing": ({"crashed": 2}, -1),
        "absent": ({"failed": 2}, None),
    }
    assert found["rebuilt"].rebuilt["behaviour"].mean == 0
    states = [Path(f"/proc/{pid}/stat") for pid in (tmp_path / "pids").read_text().split()]
    assert all(not path.exists() or " Z " in path.read_text() for path in states)
    again = {"to": "study", "commands": [commands["crashing"]], "repeats": 2, "timeout_s": 2, "dry_run": True}
    assert [refscene.evaluate(folder, **again, retry_crashed=r).tallies[0].missing for r in (False, True)] == [0, 2]


@pytest.mark.slow
def test_a_condition_that_withholds_nothing_asks_for_a_rebuilt_scene(export, endpoint, copied):
    folder = export("text-all", 1)
    assert "Rebuild that scene" in (task := (folder / "TASK.md").read_text()) and "Estimate" not in task
    endpoint.replies = [said(f"```json\n{(copied.folder / 'bundle/scene.json').read_text()}\n```"), said("No.")]
    refscene.evaluate(folder, to="study", models=[MODEL], repeats=2)
    assert endpoint.requests[0]["messages"][0]["content"].startswith("Rebuild")
    (row,) = rows().values()
    assert (row.skill, row.rebuilt["not_loaded"].mean, row.rebuilt["behaviour"].mean) == (None, 0.5, 0.5)


@pytest.mark.slow
def test_identify_is_a_built_in_row_and_also_works_as_a_command(export):
    own = f"{sys.executable} -m refscene identify . --to answer.json"
    refscene.evaluate(export(PROBES, 1), to="study", commands=[own], name="mine")
    assert rows()["identify"].skill == rows()["mine"].skill and rows()["mine"].skill.mean > 0.95


def test_the_handbook_row_needs_no_inspect_and_answers_as_the_example_does(tabletop, tmp_path, monkeypatch):
    shutil.copytree(tabletop.folder, tmp_path / "run", copy_function=shutil.copyfile)
    folder = many(refscene.load_run(tmp_path / "run"), tmp_path, "text-none", 1)
    monkeypatch.setitem(refscene.extras.MODULES, "evaluate", ("no_such_module",))
    with pytest.raises(refscene.UnavailableError, match="extra 'evaluate'"):
        refscene.evaluate(folder, to=tmp_path / "study", models=[MODEL])
    refscene.evaluate(folder, to=tmp_path / "study")
    subprocess.run([sys.executable, PROJECT / "examples/agent.py", folder, tmp_path / "answers"], check=True)
    assert (
        rows(tmp_path / "study")["handbook"].skill
        == refscene.score(folder, tmp_path / "answers", behaviour=False).skill
    )


def test_bad_input_gets_a_message_that_names_the_cause(export, verb, tmp_path):
    folder = export()
    Path("agent.py").touch()
    Path("broken.md").write_text("Fine.\n{% if %}")
    Path("unknown.md").write_text("{{ theta }}")
    for arguments, words in {
        ("--model", "gpt"): "PROVIDER/MODEL",
        ("--model", MODEL, "--prompt", "broken.md"): "line 2",
        ("--model", MODEL, "--prompt", "unknown.md"): "'theta' is undefined. Its variables are text",
        ("--model", MODEL, "--cost-limit", 5): "needs each model's price",
        ("--model", MODEL, "--option", "temprature=0"): "temprature",
        ("--model", MODEL, "--option", f"extra_headers={KEY}"): "Give its key in the environment",
        ("--model", MODEL, "--option", 'extra_headers={"x-api-key": "sk-typed-in"}'): "in the environment",
        ("--model", MODEL, "--repeats", 0): "above zero",
        ("--command", "python agent.py"): "Give its whole path",
        ("--baselines", "handbok"): "Did you mean 'handbook'",
        ("--to", folder / "study"): "would lie in",
        ("--to", tmp_path / "run"): "is not a study",
    }.items():
        status, output = verb("evaluate", folder, "--to", "study", *arguments)
        assert (status, words in output, KEY in output) == (1, True, False), output
    assert "is not an export" in verb("evaluate", "run", "--to", "study")[1] and not Path("study").exists()
    assert "is not a study" in verb("table", folder)[1]
    assert verb("evaluate", folder, "--to", "study")[0] == 0
    with Study("study").writing(Study("study").series()[0]):
        assert "Another process" in verb("evaluate", folder, "--to", "study")[1]
    (tmp_path / "answer_keys").rename(tmp_path / "elsewhere")
    assert "--answer-key" in verb("table", "study")[1] and verb("table", "study", "--answer-key", "elsewhere")[0] == 0
    assert "must end in .json" in verb("table", "--json", "study", "study")[1]


@pytest.mark.ci
def test_a_point_on_the_page_leads_to_its_prompt_pictures_and_reply(export, endpoint, verb, request):
    hostile, name = "</script><img src=x onerror=alert(1)>", "=<b>my_model</b> 5%"
    endpoint.replies = [said(hostile + json.dumps({"drawer.mass": 2, "intervals": {"drawer.mass": [1, 3]}}))]
    assert verb("evaluate", export("two_views-none"), "--to", "study", "--model", MODEL, "--name", name)[0] == 0
    assert verb("table", "study", "--html", "study.html", "--csv", "t.csv", "--latex", "t.tex")[0] == 0
    assert (
        f"'{name}" in Path("t.csv").read_text()
        and r"my\_model\textless{}/b\textgreater{} 5\%" in Path("t.tex").read_text()
    )
    shutil.rmtree("study")
    errors, page = [], request.getfixturevalue("page")  # only now, since Playwright's event loop would stop Inspect's
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(Path("study.html").resolve().as_uri())
    expect(page.locator("td", has_text=name)).to_be_visible()
    page.locator("#plots circle.estimate").last.click()
    expect(page.locator("#scene")).to_have_text("scene-p1")
    expect(page.locator("#reply")).to_contain_text(hostile)
    expect(page.locator("#prompt")).to_contain_text("Estimate the physical parameters")
    expect(page.locator("#values")).to_contain_text(re.compile(r"drawer\.mass2\.12221 to 3"))
    page.wait_for_function("[...document.querySelectorAll('#pictures img')].filter((i) => i.naturalWidth).length == 2")
    page.keyboard.press("Escape")
    page.select_option("#row", "prior under two_views-none")
    page.select_option("#answer", index=1)
    expect(page.locator("#prompt-title")).to_have_text("The prompt of another row")
    assert errors == []


def test_a_command_is_described_by_its_scripts_and_without_its_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, line in (("a.py", "python ~/a.py"), ("a.py", "python $HOME/a.py>answer.json"), ("run", "~/run; echo")):
        hashes = set()
        for version in "12":
            (tmp_path / name).write_text(f"#!{version}")
            (tmp_path / name).chmod(0o755)
            hashes.add(command_agent(line, 1, "local").sha256)
        assert len(hashes) == 2
    agent = command_agent("MY_API_KEY=sk-first-key agent --api-key sk-second-key --max-tokens 10000000", 1, "local")
    assert agent.name == agent.settings["command"] == "MY_API_KEY=[key] agent --api-key [key] --max-tokens 10000000"
