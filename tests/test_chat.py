"""The endpoint's client against replies that are good, slow, rate-limited and failed."""

import json

import jsonschema
import numpy as np
import pytest
from helpers import free_port
from pydantic import TypeAdapter
from servers import call, completion

from refscene import ConfigError
from refscene.agent.chat import Chat, Endpoint
from refscene.agent.chat_formats import called, image_part, text_part
from refscene.errors import InfrastructureError
from refscene.improve.proposers import _TOOL


def chat_with(endpoint, *replies, **options):
    endpoint.replies = list(replies)
    return Chat(Endpoint(**{"address": endpoint.address, "model": "m", "backoff_s": 0.0, "retries": 2, **options}))


def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(endpoint, monkeypatch):
    pauses = []
    monkeypatch.setattr("refscene.agent.chat._pause", pauses.append)
    limited = {"status": 429, "headers": {"Retry-After": "7"}}
    chat = chat_with(endpoint, limited, {"status": 503}, call("wait", seconds=1), backoff_s=1.0)
    assert called(chat.ask([], [])) == ("wait", {"seconds": 1})
    assert pauses == [0, 7, 2] and chat.usage == {"requests": 3, "prompt_tokens": 100, "completion_tokens": 10}


@pytest.mark.ci
@pytest.mark.parametrize("slow", [{"delay_s": 3}, {"drip_s": 0.3}])
def test_a_slow_reply_is_given_up_and_asked_again(endpoint, slow):
    assert called(chat_with(endpoint, call("wait") | slow, call("done"), timeout_s=1.0).ask([], []))[0] == "done"
    with pytest.raises(InfrastructureError, match=r"did not answer in 0.2 s. \(3 attempts\)"):
        chat_with(endpoint, call("done") | slow, timeout_s=0.2).ask([], [])


@pytest.mark.parametrize(
    ("reply", "words", "requests"),
    [
        ({"status": 500, "body": "oops"}, "500: oops", 3),
        ({"status": 429, "headers": {"Retry-After": "soon"}}, "429", 3),
        ({"status": 529, "body": "overloaded"}, "529", 3),
        ({"status": 400, "body": "no images"}, "400: no images", 1),
        ({"status": 307, "headers": {"Location": "/elsewhere"}}, "307", 1),
        ({"body": '{"choices": [{"finish_reason": "error", "message": {}}]}'}, "answered 200", 3),
        ({"body": '{"error": {"message": "overloaded"}}'}, "overloaded", 3),
        ({"body": "<html>"}, "no chat completion", 1),
        ({"body": '{"choices": []}'}, "no chat completion", 1),
        ({"body": "{", "headers": {"Content-Length": 99}}, "IncompleteRead", 3),
    ],
)
def test_a_failed_reply_is_the_back_ends_failure(endpoint, reply, words, requests):
    with pytest.raises(InfrastructureError, match=words):
        chat_with(endpoint, reply).ask([], [])
    assert len(endpoint.requests) == requests


def test_no_server(endpoint):
    with pytest.raises(InfrastructureError, match="cannot be reached"):
        chat_with(endpoint, address=f"http://127.0.0.1:{free_port()}/v1").ask([], [])


def test_a_reply_without_usage_is_counted_as_unmetered(endpoint):
    chat = chat_with(endpoint, {"body": json.dumps({"choices": [{"message": {"content": "Hello"}}]})})
    assert chat.ask([], []) == {"content": "Hello"} and chat.usage == {"requests": 1, "unmetered_replies": 1}


def test_a_key_put_where_its_variables_name_belongs_is_not_repeated(endpoint):
    with pytest.raises(ConfigError) as caught:
        chat_with(endpoint, api_key_env="sk-secret-123")
    assert "secret" not in str(caught.value)


WAIT = {
    "name": "wait",
    "description": "Wait.",
    "parameters": {"type": "object", "properties": {"seconds": {"type": "number"}}, "required": ["seconds"]},
}
PICTURE = image_part(np.zeros((4, 4, 3), np.uint8))
MESSAGES = [
    {"role": "system", "content": "Be careful."},
    {"role": "user", "content": [text_part("Task: wait"), text_part("Camera head:"), PICTURE]},
]


def response(*output, **more):
    return {"body": json.dumps({"output": output, "usage": {"input_tokens": 7, "output_tokens": 3}, **more})}


def test_a_request_asks_for_one_call_and_has_its_text_after_its_pictures(endpoint):
    chat_with(endpoint, call("wait")).ask(MESSAGES, [WAIT])
    (request,) = endpoint.requests
    assert (request["tool_choice"], request["parallel_tool_calls"]) == ("required", False)
    assert request["messages"][1]["content"] == [PICTURE, text_part("Task: wait\nCamera head:\n[picture 1]")]


@pytest.mark.parametrize("key", ["tool_choice", "parallel_tool_calls"])
def test_a_key_is_left_out_if_it_is_null_or_the_server_refuses_it(endpoint, key):
    chat_with(endpoint, call("wait"), options={key: None}).ask(MESSAGES, [WAIT])
    refusal = {"status": 400, "body": f"{key}: this is not supported for this model."}
    chat = chat_with(endpoint, refusal, call("wait"), retries=0)
    assert [called(chat.ask(MESSAGES, [WAIT]))[0] for _ in range(2)] == ["wait", "wait"]
    assert [key in request for request in endpoint.requests] == [False, True, False, False]
    assert chat.usage[f"left_out_{key}"] == 1
    with pytest.raises(InfrastructureError, match="not supported"):
        chat_with(endpoint, refusal, call("wait"), options={key: "mine"}).ask(MESSAGES, [WAIT])


@pytest.mark.parametrize("calling", ["tools", "schema"])
def test_a_server_that_asks_for_the_responses_api_gets_it_as_openais_own_types_have_it(endpoint, calling):
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming as Request

    refusal = {"status": 400, "body": "Function tools with reasoning_effort are not supported. Use /v1/responses."}
    text = json.dumps({"call": {"tool": "wait", "arguments": {"seconds": 2}}})
    item = {
        "tools": {"type": "function_call", "name": "wait", "arguments": '{"seconds": 2}'},
        "schema": {"type": "message", "content": [{"type": "output_text", "text": text}]},
    }[calling]
    options = {"reasoning_effort": "high", "max_completion_tokens": 99}
    chat = chat_with(endpoint, refusal, response({"type": "reasoning"}, item), options=options, calling=calling)
    assert called(chat.ask(MESSAGES, [WAIT])) == ("wait", {"seconds": 2})
    assert endpoint.paths == ["/v1/chat/completions", "/v1/responses"]
    sent = endpoint.requests[1]
    assert TypeAdapter(Request).validate_python(sent).keys() == sent.keys()
    assert (sent["reasoning"], sent["max_output_tokens"], sent["store"]) == ({"effort": "high"}, 99, False)
    assert [part["type"] for part in sent["input"][1]["content"]] == ["input_image", "input_text"]
    assert (chat.usage["prompt_tokens"], chat.usage["completion_tokens"]) == (7, 3)


def test_a_reply_that_was_cut_off_is_never_carried_out(endpoint):
    body = json.loads(call("done")["body"])
    body["choices"][0]["finish_reason"] = "length"
    item = {"type": "function_call", "name": "done", "arguments": ""}
    cut = {
        "chat": {"body": json.dumps(body)},
        "responses": response(item, incomplete_details={"reason": "max_output_tokens"}),
    }
    for api, reply in cut.items():
        chat = chat_with(endpoint, reply, api=api)
        with pytest.raises(ValueError, match="cut off"):
            called(chat.ask(MESSAGES, [WAIT]))
        assert chat.usage["cut_off_replies"] == 1


def test_a_call_can_be_asked_for_as_schema_constrained_output(endpoint):
    good = {"call": {"tool": "wait", "arguments": {"seconds": 1}}}
    chat = chat_with(endpoint, completion(content=json.dumps(good)), completion(content="I wait."), calling="schema")
    assert called(chat.ask(MESSAGES, [WAIT, _TOOL])) == ("wait", {"seconds": 1})
    with pytest.raises(ValueError, match="Call exactly one tool"):
        called(chat.ask(MESSAGES, [WAIT]))
    request = endpoint.requests[0]
    assert "tools" not in request and '"Wait."' in request["messages"][0]["content"]
    allows = jsonschema.Draft202012Validator(request["response_format"]["json_schema"]["schema"]).is_valid
    assert allows(good) and not allows({"call": {"tool": "propose", "arguments": {"seconds": 1}}})


def test_the_proposers_schema_has_no_list_as_a_type():
    assert '"type": [' not in json.dumps(_TOOL)


def test_a_proxy_is_used_for_other_machines_alone(endpoint, monkeypatch):
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, f"http://me:p%40ss@127.0.0.1:{endpoint.server_port}")
    monkeypatch.setenv("no_proxy", "other.invalid")
    chat_with(endpoint, call("wait"), address="http://models.invalid/v1").ask([], [])
    chat_with(endpoint, call("wait")).ask([], [])
    with pytest.raises(InfrastructureError, match="cannot be reached") as caught:
        chat_with(endpoint, address="https://models.invalid/v1", retries=0).ask([], [])
    assert endpoint.paths == ["http://models.invalid/v1/chat/completions", "/v1/chat/completions", "models.invalid:443"]
    assert endpoint.proxy_keys == ["Basic bWU6cEBzcw==", None, "Basic bWU6cEBzcw=="] and "p%40ss" not in str(
        caught.value
    )
