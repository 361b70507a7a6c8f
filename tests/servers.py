"""Stand-ins for a model's endpoint and for a policy server, on loopback."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from refscene.episodes.policies.codec import pack, unpack


def completion(*calls, content=None):
    listed = [{"id": "c", "type": "function", "function": {"name": name, "arguments": text}} for name, text in calls]
    message = {"role": "assistant", "content": content, "tool_calls": listed}
    return {
        "body": json.dumps(
            {"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
        )
    }


def call(tool, /, **arguments):
    return completion((tool, json.dumps(arguments)))


class Endpoint(ThreadingHTTPServer):
    """It gives its `replies` in turn, and then the last again. Each is a dict, or a function of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.keys = [call("done")], [], []
        self.paths, self.proxy_keys = [], []
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        self.overrides = (
            "planner=endpoint",
            f"planner.address='{self.address}'",
            "planner.model=m",
            "planner.backoff_s=0.0",
        )

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def texts(self, number):
        return "\n".join(part.get("text", "") for part in self.requests[number]["messages"][1]["content"])

    def images(self, number):
        return [
            part["image_url"]["url"] for part in self.requests[number]["messages"][1]["content"] if "image_url" in part
        ]


class _Handler(BaseHTTPRequestHandler):
    def _note(self):
        self.server.paths.append(self.path)
        self.server.proxy_keys.append(self.headers["Proxy-Authorization"])

    def do_CONNECT(self):
        self._note()
        self.send_error(502)

    def do_POST(self):
        server = self.server
        self._note()
        server.requests.append(request := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.keys.append(self.headers["Authorization"])
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        reply = reply(request) if callable(reply) else reply
        time.sleep(reply.get("delay_s", 0))
        body = reply.get("body", "").encode()
        with suppress(OSError):
            self.send_response(reply.get("status", 200))
            for name, value in {
                "Content-Length": len(body),
                "Content-Type": "application/json",
                **reply.get("headers", {}),
            }.items():
                self.send_header(name, value)
            self.end_headers()
            for start in range(0, len(body), 16):
                self.wfile.write(body[start : start + 16])
                time.sleep(reply.get("drip_s", 0))

    def log_message(self, *_):
        pass


@contextmanager
def policy_server(answer):
    """Gives the override that names it, and the requests so far. `answer` makes a chunk of one, or None to hang up."""
    requests = []

    def handle(socket):
        with suppress(ConnectionClosed):
            socket.send(pack({}))
            for message in socket:
                requests.append(unpack(message))
                if (chunk := answer(requests[-1])) is None:
                    return
                socket.send(chunk if isinstance(chunk, str) else pack({"actions": chunk}))

    with serve(handle, "127.0.0.1", 0, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"harness.remote.address='ws://127.0.0.1:{server.socket.getsockname()[1]}'", requests
