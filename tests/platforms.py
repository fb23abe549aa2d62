"""A loopback server with the read APIs of Langfuse, LangSmith and Phoenix, after their OpenAPI specifications."""

import base64
import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

KEY = "sk-hunter2-test"
PROJECT = "shop"
PROJECT_ID = "00000000-0000-4000-8000-00000000aaaa"
AUTHORISATIONS = (KEY, f"Bearer {KEY}", f"Basic {base64.b64encode(f'pk-test:{KEY}'.encode()).decode()}")
PAGE = 2


class Platforms(ThreadingHTTPServer):
    """Each call is a trace of its own, and each grade says whether one of those traces went well."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []  # Each a number and a time.
        self.grades = []  # Each a call's number, a time and a score.
        self.throttles = 0  # Requests that get 429.
        self.fails_from = None  # A time: requests for later records get 400.
        threading.Thread(target=self.serve_forever, daemon=True).start()


def uuid(number):
    return f"00000000-0000-4000-8000-{number:012}"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.lists = parse_qs(address.query)
        self.query = {key: values[0] for key, values in self.lists.items()} | json.loads(body or "{}")
        status, answer = 200, None
        if (self.headers.get("x-api-key") or self.headers.get("authorization")) not in AUTHORISATIONS:
            status = 401
        elif self.server.throttles:
            status, self.server.throttles = 429, self.server.throttles - 1
        else:
            try:
                answer = self.route(address.path)
            except LookupError:
                status = 404
            except ValueError:
                status = 400
        data = json.dumps({"message": f"Refused {KEY}"} if answer is None else answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data)))
        self.send_header("retry-after", "1")
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def route(self, path):
        project = {"id": PROJECT_ID, "name": PROJECT}
        return {
            "/api/public/projects": lambda: {"data": [project | {"organization": project, "metadata": {}}]},
            "/api/public/v2/observations": self.langfuse_observations,
            "/api/public/v3/scores": self.langfuse_scores,
            "/info": lambda: {"version": "0.16.0"},
            "/sessions": lambda: (
                [project | {"tenant_id": uuid(0), "reference_dataset_id": None}] * (self.query["name"] == PROJECT)
            ),
            "/api/v2/runs/query": self.langsmith_runs,
            "/feedback": self.langsmith_feedback,
            f"/v1/projects/{PROJECT}": lambda: {"data": project},
            f"/v1/projects/{PROJECT_ID}/spans": self.phoenix_spans,
            f"/v1/projects/{PROJECT_ID}/trace_annotations": self.phoenix_annotations,
        }[path]()

    def between(self, rows, start, end):
        start, end = (datetime.fromisoformat(self.query[key]) for key in (start, end))
        if self.server.fails_from and end > self.server.fails_from:
            raise ValueError
        return [(number, time.isoformat(), *rest) for number, time, *rest in reversed(rows) if start <= time < end]

    def page(self, rows):
        start = int(self.query.get("cursor", 0))
        return rows[start : start + PAGE], str(start + PAGE) if rows[start + PAGE :] else None

    def langfuse_observations(self):
        calls, cursor = self.page(self.between(self.server.calls, "fromStartTime", "toStartTime"))
        rows = [
            {"id": f"{n:016x}", "traceId": f"{n:032x}", "projectId": PROJECT_ID, "type": "TOOL", "startTime": time}
            | (
                {"name": "find", "input": json.dumps({"n": n}), "output": "found"}
                if "io" in self.query["fields"]
                else {}
            )
            for n, time in calls
        ]
        return {"data": rows, "meta": {"cursor": cursor}}

    def langfuse_scores(self):
        grades, cursor = self.page(self.between(self.server.grades, "fromTimestamp", "toTimestamp"))
        rows = [
            {"id": uuid(n), "projectId": PROJECT_ID, "name": "solved", "source": "API", "environment": "default"}
            | {"dataType": "BOOLEAN", "value": bool(score), "timestamp": time, "createdAt": time, "updatedAt": time}
            | ({"subject": {"kind": "trace", "id": f"{n:032x}"}} if "subject" in self.query["fields"] else {})
            for n, time, score in grades
        ]
        return {"data": rows, "meta": {"limit": PAGE, "cursor": cursor}}

    def langsmith_runs(self):
        assert self.query["project_ids"] == [PROJECT_ID]
        calls, cursor = self.page(self.between(self.server.calls, "min_start_time", "max_start_time"))
        runs = [
            {"id": uuid(n), "trace_id": uuid(n), "parent_run_ids": [], "name": "find", "run_type": "TOOL"}
            | {"start_time": time, "inputs": {"n": n}, "outputs": {"output": "found"}, "status": "SUCCESS"}
            for n, time in calls
        ]
        selected = [{key: run[key] for key in run if key.upper() in self.query["selects"]} for run in runs]
        return {"items": selected, "next_cursor": cursor}

    def langsmith_feedback(self):
        assert self.lists["session"] == [PROJECT_ID]
        return [
            {"id": uuid(n), "run_id": uuid(n), "trace_id": uuid(n), "key": "solved", "score": score}
            | {"session_id": PROJECT_ID, "created_at": time, "modified_at": time}
            for n, time, score in self.between(self.server.grades, "min_created_at", "max_created_at")
        ]

    def phoenix_spans(self):
        calls, cursor = self.page(self.between(self.server.calls, "start_time", "end_time"))
        spans = [
            {"name": "find", "context": {"trace_id": f"{n:032x}", "span_id": f"{n:016x}"}, "span_kind": "TOOL"}
            | {"start_time": time, "end_time": time, "status_code": "OK", "parent_id": None, "events": []}
            | {"attributes": {"tool.name": "find", "input.value": json.dumps({"n": n}), "output.value": "found"}}
            for n, time in calls
        ]
        return {"data": spans, "next_cursor": cursor}

    def phoenix_annotations(self):
        rows, cursor = self.page(
            [
                {"id": uuid(n), "trace_id": f"{n:032x}", "name": "solved", "annotator_kind": "CODE"}
                | {"result": {"score": score}, "created_at": time.isoformat(), "updated_at": time.isoformat()}
                for n, time, score in self.server.grades
                if f"{n:032x}" in self.lists["trace_ids"]
            ]
        )
        return {"data": rows, "next_cursor": cursor}
