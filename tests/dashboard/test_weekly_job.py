"""The script in docs/sharing.md, as it stands, between a platform and a chat webhook on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from platforms import KEY, Platforms

DOCS = (Path(__file__).parents[2] / "docs" / "sharing.md").read_text(encoding="utf-8")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, ("sh", "curl", "jq"))), reason="needs sh, curl and jq"),
]


def test_it_posts_the_review_and_posts_nothing_when_the_pull_fails():
    posts = []

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    def run(**changes):
        script = re.search(r"```sh\n(#!/bin/sh.*?)```", DOCS, re.DOTALL)[1]
        return subprocess.run(["sh", "-c", script], env=environment | changes, capture_output=True, text=True)

    with Platforms() as platform, HTTPServer(("127.0.0.1", 0), Webhook) as chat:
        threading.Thread(target=chat.serve_forever, daemon=True).start()
        platform.calls = [(day, datetime.now(UTC) - timedelta(days=day)) for day in range(1, 23)]
        environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "TOOLSIFT_DB": str(Path("team.duckdb").absolute()),
            "TOOLSIFT_PUBLIC_URL": "https://tools.example.com/toolsift",
            "CHAT_WEBHOOK_URL": f"http://127.0.0.1:{chat.server_port}/hook",
            "LANGFUSE_BASE_URL": platform.url,
            "LANGFUSE_PUBLIC_KEY": "pk-test",
            "LANGFUSE_SECRET_KEY": KEY,
        }
        done, failed = run(), run(LANGFUSE_SECRET_KEY="wrong")
        chat.shutdown()
        platform.shutdown()
    assert (done.returncode, failed.returncode) == (0, 2), done.stderr
    [post] = posts
    assert post["text"].startswith("# Tool review") and "7 calls" in post["text"]
    assert post["text"].endswith("https://tools.example.com/toolsift/review")
