"""The on-call agent's conversations about live services and releases."""

from typing import Any

from .script import SERVICES, Script
from .story import SEARCH_DOWN

PATCH_LINES = 110


def check_health(s: Script) -> None:
    service = s.service()
    s.user(
        f"Is {service} healthy right now?",
        f"Got paged for {service}. What state is it in?",
        f"Which version of {service} is live, and are all the replicas up?",
        f"Customers say things feel slow. Can you take the pulse of {service}?",
        f"quick sanity check on {service} before I go to lunch",
    )
    if s.chance(0.04):
        s.call("get_deploy_status", {"service": service}, "Deploy controller timed out after 30 s.", is_error=True)
    healthy = s.random.choice((6, 6, 4, 3))
    status = {"service": service, "version": s.new_id(digits=7), "replicas": 6, "healthy_replicas": healthy}
    s.call("get_deploy_status", {"service": service}, status | {"lock_holder": s.person()})
    if healthy == 6:
        s.answer(f"{service} looks fine: all 6 replicas are healthy on {status['version']}.")
        return
    fault = _read_logs(s, service)
    s.answer(f"Only {healthy} of 6 {service} replicas are healthy, and the logs keep reporting {fault}.")
    if s.chance(0.6):
        s.user(
            "Open a ticket for that, please.", "OK, file it as urgent.", "Can you raise an issue so we don't lose it?"
        )
        _file_issue(s, service, fault)


def read_logs(s: Script) -> None:
    service = s.service()
    s.user(
        f"What is {service} complaining about in its logs?",
        f"Pull the recent errors from {service}.",
        f"5xx alerts are firing on {service}, anything in the logs?",
        f"Show me what {service} has logged in the last quarter of an hour.",
    )
    if s.chance(0.12):
        label = service.replace("-", " ").title()
        s.call("get_service_logs", {"service": label, "level": "error"}, {"lines": []})
        if s.chance(0.3):
            s.fail(f"{label} has logged no errors, so the alert looks like a false alarm.")
            return
    fault = _read_logs(s, service)
    s.answer(f"Nearly all of it is one message: {fault}.", f"{service} is mostly reporting {fault}.")


def find_bad_deploy(s: Script, *, rolls_back: bool = False) -> None:
    service = s.service()
    s.user(
        f"Did anything ship to {service} today? Latency doubled an hour ago.",
        f"Who deployed {service} last, and what was in it?",
        f"Show the latest {service} deploys, I suspect one of them.",
        f"{service} started misbehaving after the morning rollout. What went out?",
    )
    deploys = [
        {"deploy_id": s.new_id("dep_"), "sha": s.new_id(digits=10), "author": s.person(), "hours_ago": hours}
        for hours in (2, 27, 51, 98)
    ]
    s.call("list_deploys", {"service": service}, {"deploys": deploys})
    latest, change = deploys[0], s.change()
    if rolls_back or s.chance(0.6):
        commit = {"sha": latest["sha"], "author": latest["author"], "message": change, "files": ["src/config.py"]}
        s.call("get_commit", {"repo": service, "sha": latest["sha"]}, commit)
        s.answer(f'{latest["author"]} deployed "{change}" two hours ago. That fits the timing.')
    else:
        s.answer(f"The last deploy of {service} was two hours ago, by {latest['author']}.")
    if rolls_back:
        s.user("That's the one. I'm incident commander: roll it back.", "Approved, go back to the previous deploy now.")
        target = {"service": service, "deploy_id": deploys[1]["deploy_id"]}
        s.call("rollback_deploy", target, target | {"state": "rolled_back"})
        s.answer(f"{service} is back on yesterday's deploy.")


def roll_back(s: Script) -> None:
    find_bad_deploy(s, rolls_back=True)


def find_in_code(s: Script) -> None:
    service, fault = s.service(), s.fault()
    s.user(
        f'Where in the {service} source do we log "{fault}"?',
        f'Which file raises "{fault}"? It should be in the {service} repo.',
        f'grep {service} for "{fault}"',
    )
    if s.when.days == SEARCH_DOWN.days:
        outage = f"503 Service Unavailable: the search index is rebuilding (request {s.new_id()})"
        s.call("search_code", {"repo": service, "query": fault}, outage, is_error=True)
        s.fail("Code search is down at the moment, so I can't say.")
        return
    path = f"src/{s.random.choice(('client', 'worker', 'health', 'storage'))}.py"
    hit = {"path": path, "line": s.random.randint(20, 400), "text": f'log.warning("{fault}")'}
    s.call("search_code", {"repo": service, "query": fault}, {"matches": [hit]})
    s.answer(f"It comes from {path}, line {hit['line']}.")


def follow_runbook(s: Script) -> None:
    fault, note = s.fault(), s.new_id("note_", 4)
    s.user(
        f"Do our notes have a runbook for {fault}?",
        f"First night on call and I'm seeing {fault}. What do the team notes say to do?",
        f"Find the runbook on {fault} for me.",
    )
    if s.chance(0.2):
        s.call("notes", {"type": "help"}, "search takes query; get takes id; create takes title and content.")
    s.call("notes", {"type": "search", "query": fault}, {"notes": [{"id": note, "title": f"Runbook: {fault}"}]})
    steps = "Check the last deploy, restart one replica, and page the owning team if it comes back."
    s.call("notes", {"type": "get", "id": note}, {"id": note, "title": f"Runbook: {fault}", "content": steps})
    s.answer(f"Yes. The runbook says: {steps}")
    if s.chance(0.25):
        s.user("Add a line saying to silence the alert first.")
        edit = {"id": note, "content": f"Silence the alert. {steps}"}
        s.call("notes", {"type": "update"} | edit, edit)
        s.answer("The runbook now starts with silencing the alert.")


def write_release_notes(s: Script) -> None:
    repo = s.service()
    s.user(
        f"Draft this week's release notes for {repo}.",
        f"What got merged into {repo} over the past seven days? Write it up.",
        f"I need a changelog for {repo} for Friday's update.",
        f"Summarise the recent {repo} pull requests for the product team.",
    )
    first = s.random.randint(200, 900)
    merged = [{"number": first + n, "title": s.change(), "author": s.person()} for n in range(s.random.randint(3, 6))]
    s.call("list_merged_prs", {"repo": repo, "days": 7}, {"pull_requests": [*map(_with_patch, merged)]})
    if s.chance(0.4):
        s.call("get_pull_request", {"repo": repo, "number": first}, merged[0] | {"checks": "passed"})
    if s.chance(0.2):
        s.call("notes", {"type": "list"}, {"notes": [{"id": s.new_id("note_", 4), "title": "Release notes template"}]})
    draft = {"title": f"Release notes: {repo}", "content": "\n".join(f"- {pull['title']}" for pull in merged)}
    s.call("notes", {"type": "create"} | draft, {"id": s.new_id("note_", 4)} | draft)
    s.answer(f"I saved a draft that covers {len(merged)} merged pull requests in {repo}.")


def explain_change(s: Script) -> None:
    repo, number, title, author = s.service(), s.random.randint(200, 900), s.change(), s.person()
    s.user(
        f"What does PR {number} in {repo} do?",
        f"Did the checks pass on {repo} #{number}?",
        f"Who wrote pull request {number} of {repo}? I want to credit them.",
    )
    if s.chance(0.15):
        refusal = f"No commit found for {number}. For a pull request number, use get_pull_request."
        s.call("get_commit", {"repo": repo, "sha": str(number)}, refusal, is_error=True)
    pull = {"number": number, "title": title, "author": author, "checks": "passed"}
    s.call("get_pull_request", {"repo": repo, "number": number}, pull)
    s.answer(f'#{number} is "{title}" by {author}, and its checks passed.')


def move_lock(s: Script) -> None:
    service, holder = s.service(), s.person()
    s.user(f"The {service} deploy lock is held by someone on leave. Give it to {holder}.")
    s.call("reassign_deploy_lock", {"service": service, "holder": holder}, {"service": service, "holder": holder})
    s.answer(f"{holder} now holds the lock on {service}.")


def read_flag(s: Script) -> None:
    flag, percent = s.random.choice(("new_checkout", "dark_mode", "fast_search")), s.random.choice((5, 25, 50))
    s.user(f"How far is the {flag} flag rolled out?", f"Is {flag} switched on for everyone yet?")
    s.call("get_feature_flag", {"flag": flag}, {"flag": flag, "rollout_percent": percent, "changed_by": s.person()})
    s.answer(f"{flag} is on for {percent}% of traffic.")


def redeliver(s: Script) -> None:
    repo, delivery = s.service(), s.new_id()
    s.user(f"CI never heard about the last push to {repo}. Send webhook delivery {delivery} again.")
    s.call(
        "redeliver_webhook", {"repo": repo, "delivery_id": delivery}, {"delivery_id": delivery, "response_code": 200}
    )
    s.answer("Sent again, and CI accepted it this time.")


def _with_patch(pull: dict[str, Any]) -> dict[str, Any]:
    """The whole diff, which release notes have no use for: this is the story's oversized result."""
    lines = (f"-    limit_{n} = read({pull['number'] + n})\n+    limit_{n} = cached({n})" for n in range(PATCH_LINES))
    return pull | {"patch": "\n".join(lines)}


def _read_logs(s: Script, service: str) -> str:
    fault = s.fault()
    lines = [
        {"replica": f"{service}-{replica}", "repeats": s.random.randint(3, 400), "message": f"{fault} on {route}"}
        for replica in range(3)
        for route in ("/v1/orders", "/v1/session", "/internal/sync")
    ]
    for _ in range(s.random.randint(3, 5) if s.chance(0.1) else 1):
        s.call("get_service_logs", {"service": service, "level": "error"}, {"lines": lines})
    return fault


def _file_issue(s: Script, service: str, fault: str) -> None:
    key, owner = s.issue_key(SERVICES[service]), s.person()
    issue = {"project": SERVICES[service], "summary": f"{service}: {fault}", "priority": "urgent"}
    s.call("create_issue", issue, {"key": key, "status": "open"} | issue)
    if s.chance(0.7):
        s.call("assign_issue", {"issue_key": key, "assignee": owner}, {"key": key, "assignee": owner})
    if s.chance(0.5):
        s.call("transition_issue", {"issue_key": key, "status": "in_progress"}, {"key": key, "status": "in_progress"})
    s.answer(f"I filed {key} as urgent.")
