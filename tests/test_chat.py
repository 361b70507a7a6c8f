"""The endpoint's client against replies that are good, slow, rate-limited and failed."""

import json

import pytest
from helpers import free_port
from servers import call

from refscene import ConfigError
from refscene.agent.chat import Chat, Endpoint, called
from refscene.errors import InfrastructureError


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
