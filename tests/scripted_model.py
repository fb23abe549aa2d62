"""A model server on loopback that answers from a script."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from traces import as_text


def completion(message, finish_reason):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return 200, {
        "id": "c",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    }


def calls(name, arguments, finish_reason="tool_calls"):
    call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
    return completion({"content": None, "tool_calls": [call]}, finish_reason)


def says(text, finish_reason="stop"):
    return completion({"content": text}, finish_reason)


def fails(status, message="Scripted failure"):
    return status, {"error": {"message": message}}


def last_user_text(request):
    said = [each["content"] for each in request.get("messages") or request["input"] if each.get("role") == "user"]
    return [*filter(None, (each if isinstance(each, str) else each[0].get("text") for each in said))][-1]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = last_user_text(request)
        with server.lock:
            server.requests.append(
                request | {"path": self.path, "key": self.headers["Authorization"] or self.headers["X-Api-Key"]}
            )
            server.asked.append(message)
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
            replies = server.script[message]
            status, body = replies.pop(0) if len(replies) > 1 else replies[0]
        time.sleep(server.delay)
        with server.lock:
            server.busy -= 1
        content = as_text(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Retry-After-Ms", "5")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def scripted_model(script, delay=0):
    """`script` gives the replies to each user message, in order. The last is repeated."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.delay, server.lock = script, delay, threading.Lock()
        server.requests, server.asked, server.busy, server.most_busy = [], [], 0, 0
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
