"""Conversations about the issue tracker."""

from .script import PROJECTS, SERVICES, Script
from .story import REMOVED_TOOL, SEARCH_REWORDED, TOOL_REMOVED

LABELS = ("regression", "customer-reported", "needs-repro", "tech-debt", "security")


def look_for_issue(s: Script) -> None:
    project, fault = s.project(), s.fault()
    team = PROJECTS[project]
    s.user(
        f"Does {team} already have a ticket about {fault}?",
        f"Has anyone reported {fault} to the {team} team?",
        f"I remember an issue on {fault} somewhere in {team}. Can you dig it up?",
        f"Before I file a duplicate: anything open for {fault} under {team}?",
        f"any known {team} bugs matching '{fault}'",
    )
    if s.when < SEARCH_REWORDED and s.chance(0.55):
        s.call("search_issues", {"query": fault, "project": team}, {"issues": [], "total": 0})
        if s.chance(0.25):
            s.fail(f"No, {team} has no issue about {fault}.")
            return
    elif s.chance(0.06):
        s.call("search_code", {"query": fault}, {"matches": []})
    elif s.chance(0.06):
        for query in (fault, f"{fault} bug", f"{fault} in production", f"{fault} incident"):
            s.call("search_issues", {"query": query, "project": project}, {"issues": [], "total": 0})
        s.fail(f"I tried several searches and found nothing about {fault}.")
        return
    key = s.issue_key(project)
    found = [{"key": key, "summary": f"{s.service()}: {fault}", "status": "open"}]
    s.call("search_issues", {"query": fault, "project": project}, {"issues": found, "total": 1})
    s.answer(f"Yes, {key} covers that and is still open.", f"{key} looks like the same thing. It is open.")
    if s.chance(0.35):
        s.user("Leave a comment that it happened again today.", "Note on it that we saw this again.")
        _comment(s, key, "Seen again today.")
        s.answer(f"I commented on {key}.")


def read_issue(s: Script) -> None:
    key, owner = s.issue_key(s.project()), s.person()
    s.user(f"What's the status of {key}?", f"Who is working on {key}?", f"Catch me up on {key}, I've been away.")
    issue = {"key": key, "summary": f"{s.service()}: {s.fault()}", "status": "in_progress", "assignee": owner}
    s.call("get_issue", {"issue_key": key}, issue | {"comments": ["Reproduced on staging.", "A fix is in review."]})
    s.answer(f"{key} is in progress with {owner}, and a fix is in review.")


def report_bug(s: Script) -> None:
    service, fault = s.service(), s.fault()
    project = SERVICES[service]
    key = s.issue_key(project)
    s.user(
        f"File a new bug in {project}: {service} shows {fault}.",
        f"We need a {project} ticket for the {fault} on {service}. I checked, there isn't one.",
        f"Log an issue against {project} saying {service} hit {fault} overnight.",
    )
    issue = {"project": project, "summary": f"{service}: {fault}"}
    s.call("create_issue", issue, {"key": key, "status": "open"} | issue)
    if s.chance(0.5):
        _label(s, key, s.random.choice(LABELS))
    if s.chance(0.5):
        _assign(s, key, s.person())
    s.answer(f"Filed as {key}.", f"Done, the new issue is {key}.")


def hand_over(s: Script) -> None:
    key, owner = s.issue_key(s.project()), s.person()
    s.user(f"Give {key} to {owner}.", f"{owner} is picking up {key}, please reassign it.", f"Put {owner} on {key}.")
    if s.chance(0.05):
        refusal = "Permission denied: this issue is restricted to the security team."
        s.call("assign_issue", {"issue_key": key, "assignee": owner}, refusal, is_error=True)
        s.fail(f"I'm not allowed to change {key}. Someone on the security team will have to.")
        return
    _assign(s, key, owner)
    if s.chance(0.4):
        _comment(s, key, f"Handed over to {owner}.")
    s.answer(f"{key} is now with {owner}.")


def close_issue(s: Script) -> None:
    key = s.issue_key(s.project())
    s.user(f"The fix shipped, so close {key}.", f"Mark {key} as finished.", f"{key} can be resolved, QA signed off.")
    if s.chance(0.2):
        status = s.random.choice(("Closed", "Resolved"))
        refusal = f"Invalid value '{status}' for status: expected one of open, in_progress, in_review, done."
        s.call("transition_issue", {"issue_key": key, "status": status}, refusal, is_error=True)
    s.call("transition_issue", {"issue_key": key, "status": "done"}, {"key": key, "status": "done"})
    if s.chance(0.4):
        _comment(s, key, "Closed: the fix is in production.")
    s.answer(f"{key} is closed.")


def tidy_issue(s: Script) -> None:
    project, label = s.project(), s.random.choice(LABELS)
    key, other = s.issue_key(project), s.issue_key(project)
    if s.chance(0.4):
        s.user(f"Tag {key} with {label}.", f"{key} should carry the {label} label.")
        _label(s, key, label)
        s.answer(f"{key} is labelled {label}.")
        return
    s.user(f"{key} is the same bug as {other}. Link them.", f"Record that {key} duplicates {other}.")
    link = {"issue_key": key, "other_key": other, "relation": "duplicates"}
    s.call("link_issue", link, {"link_id": s.new_id("link_", 6)} | link)
    if s.chance(0.5):
        _comment(s, key, f"Follow {other} for progress.")
    s.answer(f"{key} is linked as a duplicate of {other}.")


def comment_on_issue(s: Script) -> None:
    key = s.issue_key(s.project())
    news = s.random.choice(("the customer confirmed the fix", "we are waiting on the vendor", "it only affects Safari"))
    s.user(f"Write on {key} that {news}.", f"Let the people on {key} know {news}.")
    _comment(s, key, f"Update: {news}.")
    s.answer(f"Comment added to {key}.")


def audit(s: Script) -> None:
    project, person = s.project(), s.person()
    s.user(f"Compliance wants to know who changed the permissions of {project} this month.")
    entry = {"actor": person, "event": "permission scheme edited"}
    s.call("export_audit_log", {"project": project, "days": 30}, {"entries": [entry]})
    s.answer(f"There was one change: {person} edited the permission scheme.")


def sprint_report(s: Script) -> None:
    project = s.project()
    s.user(f"How is the {project} sprint going?", f"Will {project} finish what it committed to this sprint?")
    if s.when < TOOL_REMOVED:
        s.call(REMOVED_TOOL, {"project": project}, {"committed_points": 34, "completed_points": 21})
        s.answer(f"{project} has finished 21 of its 34 points.")
    else:
        s.call(REMOVED_TOOL, {"project": project}, f"Unknown tool: {REMOVED_TOOL}", is_error=True)
        s.fail("I can't get the sprint report at the moment.")


def _comment(s: Script, key: str, body: str) -> None:
    s.call("add_comment", {"issue_key": key, "body": body}, {"key": key, "comment_id": s.new_id("c_", 6)})


def _assign(s: Script, key: str, owner: str) -> None:
    s.call("assign_issue", {"issue_key": key, "assignee": owner}, {"key": key, "assignee": owner})


def _label(s: Script, key: str, label: str) -> None:
    s.call("add_label", {"issue_key": key, "label": label}, {"ok": True})
