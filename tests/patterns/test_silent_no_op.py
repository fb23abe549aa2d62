"""Writes whose record, or a later read, shows no change, and servers that only tidy what they store."""

import pytest

from traces import tool

MODE = tool("set_mode", mode={"enum": ["eco", "eco_plus", "away"]}, zone="string")
OK = {"ok": True}

CASES = {
    "old number": (
        "record_unchanged@0:target",
        ("setThermostat", {"room": "den", "target": 21.5}, {"room": "den", "target": 18}),
    ),
    "old value in XML": (
        "record_unchanged@0:Major",
        ("UpdateStudent", {"No": "231", "Major": "Law"}, "<Student><No>231</No><Major>History</Major></Student>"),
    ),
    "old value in a padded list": (
        "record_unchanged@0:enabled",
        ("user-set", {"login": "kim", "enabled": False}, "login   : kim\nenabled : True"),
    ),
    "old quantity in a sentence": (
        "record_unchanged@0:guests",
        ("change_table", {"id": "T-5", "guests": 6}, "Reservation confirmed: T-5, Sat 20:00, 4 guests."),
    ),
    "planned for later": ("", ("set_pay", {"id": "W1", "annual": 765}, {"annual": 710, "planned": [{"annual": 765}]})),
    "read back by a tool with no verb": (
        "read_shows_old@0:quantity",
        ("inventorySet", {"sku": "RUG-1", "quantity": 9}, OK),
        ("variantBySku", {"sku": "RUG-1"}, {"sku": "RUG-1", "quantity": 14}),
    ),
    "another number in a sentence": (
        "read_shows_old@0:value",
        ("set_goal", {"id": "steps", "value": "12000"}, "Got it."),
        ("show_goal", {"id": "steps"}, "Daily step goal: 8000"),
    ),
    "the same number in a sentence": (
        "",
        ("set_goal", {"id": "steps", "value": "12000"}, "Got it."),
        ("show_goal", {"id": "steps"}, "Daily step goal: 12,000"),
    ),
    "a fault in XML": (
        "server_validation@0:week",
        ("approve", {"week": "14 Dec"}, '<Fault code="1">week: invalid</Fault>'),
    ),
    "still published": (
        "read_shows_old@0:status",
        ("unpublish_entry", {"id": "e4"}, OK),
        ("get_entry", {"id": "e4"}, {"id": "e4", "status": "published"}),
    ),
    "old choice": (
        "record_unchanged@0:mode",
        [MODE],
        ("set_mode", {"zone": "den", "mode": "eco"}, {"zone": "den", "mode": "eco_plus"}),
    ),
    "old flag": (
        "record_unchanged@0:isEnabled",
        ("flags.patch", {"key": "beta", "isEnabled": True}, {"key": "beta", "is_enabled": False}),
    ),
    "old nested": (
        "record_unchanged@0:replicas",
        ("scale_deployment", {"name": "tide", "replicas": 5}, {"metadata": {"name": "tide"}, "spec": {"replicas": 2}}),
    ),
    "old name": (
        "record_unchanged@0:new_name",
        ("rename_room", {"room_id": 4, "new_name": "Study"}, {"id": 4, "name": "Box room"}),
    ),
    "old status": (
        "record_unchanged@0:status",
        ("update_claim", {"claim": "C-4", "status": "approved"}, {"claim": "C-4", "status": "pending"}),
    ),
    "old time": (
        "record_unchanged@0:start",
        (
            "rescheduleVisit",
            {"id": "v1", "start": "2031-03-05T10:00:00Z"},
            {"id": "v1", "start": "2031-03-04T10:00:00Z"},
        ),
    ),
    "old address": (
        "record_unchanged@0:address",
        ("change_address", {"order": 7, "address": "9 Elm Road"}, {"order": 7, "address": "4 Mill Lane"}),
    ),
    "old in prose": (
        "record_unchanged@0:priority",
        ("update_case", {"case": "C-9", "priority": "high"}, "Case C-9 saved.\nPriority: low\nOwner: kim"),
    ),
    "missing member": (
        "record_unchanged@0:tags",
        ("set_tags", {"id": 3, "tags": ["red", "big"]}, {"id": 3, "tags": ["big"]}),
    ),
    "still active": (
        "record_unchanged@0:status",
        ("cancel_membership", {"member": "m-2"}, {"id": "m-2", "status": "active"}),
    ),
    "assigned to nobody": (
        "record_unchanged@0:assignee",
        ("assign_case", {"case": 9, "assignee": "kim"}, {"id": 9, "assignee": None}),
    ),
    "old in spanish": (
        "record_unchanged@0:fecha",
        ("modificar_cita", {"id": 3, "fecha": "2031-05-02"}, {"id": 3, "fecha": "2031-04-28"}),
    ),
    "old value of another verb": (
        "record_unchanged@0:checkout",
        ("extend_stay", {"id": 4, "checkout": "2031-03-09"}, {"id": 4, "checkout": "2031-03-06"}),
    ),
    "old option": (
        "record_unchanged@0:language",
        ("update_profile", {"id": 4, "language": "de"}, {"id": 4, "language": "en"}),
    ),
    "a sentence shows old": (
        "read_shows_old@0:target",
        ("set_heating", {"room": "den", "target": 22}, OK),
        ("get_heating", {"room": "den"}, "den: target 18, heating idle"),
    ),
    "from old to new": ("", ("set_heating", {"room": "den", "target": 22}, "Target: 18 -> 22")),
    "other units": ("", ("set_memory", {"app": "a", "memory": "2Gi"}, {"app": "a", "memory": "2048Mi"})),
    "fuller locale": ("", ("update_profile", {"id": 4, "language": "de"}, {"id": 4, "language": "de-DE"})),
    "a file read back": (
        "",
        ("write_file", {"path": "a.py", "content": "import os\nprint(os.sep, 1, 2, 3)\n"}, OK),
        ("read_file", {"path": "a.py"}, {"content": "1 import os\n2 print(os.sep, 1, 2, 3)"}),
    ),
    "another zone": (
        "",
        (
            "rescheduleVisit",
            {"id": "v1", "start": "2031-03-05T10:00:00+02:00"},
            {"id": "v1", "start": "2031-03-05T08:00:00Z"},
        ),
    ),
    "in cents": ("", ("set_price", {"sku": "A", "price": 12.5}, {"sku": "A", "price": 1250})),
    "rounded": ("", ("setThermostat", {"room": "den", "target": 21.47}, {"room": "den", "target": 21.5})),
    "tidied": ("", ("change_address", {"order": 7, "address": "9 elm road"}, {"order": 7, "address": "9 Elm Rd"})),
    "country code": ("", ("update_guest", {"id": 7, "country": "Germany"}, {"id": 7, "country": "DE"})),
    "name for id": ("", ("assign_case", {"case": 9, "assignee": "Kim Lo"}, {"id": 9, "assignee": "usr_41"})),
    "login for id": ("", ("assign_case", {"case": 9, "assignee": "me"}, {"id": 9, "assignee": "usr_41"})),
    "envelope status": ("", ("update_claim", {"claim": "C-4", "status": "approved"}, {"status": "success"})),
    "added to": ("", ("adjust_stock", {"sku": "A", "quantity": 5}, {"sku": "A", "quantity": 25})),
    "desired and current": (
        "",
        ("scale_deployment", {"name": "tide", "replicas": 5}, {"spec": {"replicas": 5}, "status": {"replicas": 2}}),
    ),
    "ends later": (
        "",
        ("cancel_membership", {"member": "m-2"}, {"id": "m-2", "status": "active", "cancel_at_period_end": True}),
    ),
    "starts later": (
        "",
        (
            "change_tariff",
            {"line": 2, "tariff": "max"},
            {"line": 2, "tariff": "min", "note": "The change takes effect on 1 May."},
        ),
    ),
    "masked": ("", ("set_secret", {"id": 2, "value": "postgresql://a:hunter2pass@db/x"}, {"id": 2, "value": "****"})),
    "read shows old": (
        "read_shows_old@0:brightness",
        ("set_light", {"entity": "light.den", "brightness": 80}, OK),
        ("get_state", {"entity": "light.den"}, {"state": "on", "attributes": {"brightness": 20}}),
    ),
    "list shows old": (
        "read_shows_old@0:role",
        ("updateMember", {"userId": "u2", "role": "admin"}, OK),
        ("listMembers", {}, [{"id": "u1", "role": "admin"}, {"id": "u2", "role": "viewer"}]),
    ),
    "prose shows old": (
        "read_shows_old@0:ttl",
        ("update_record", {"name": "www", "ttl": 60}, "OK"),
        ("show_record", {"name": "www"}, "www A 10.0.0.1 ttl=3600"),
    ),
    "select shows old": (
        "read_shows_old@0:fee",
        ("db.exec", {"sql": "UPDATE berths SET fee = 40 WHERE id = 7"}, "OK"),
        ("db.exec", {"sql": "SELECT fee FROM berths WHERE id = 7"}, [{"fee": 25}]),
    ),
    "still there": (
        "read_shows_old@0",
        ("delete_snapshot", {"id": "snap-4"}, OK),
        ("get_snapshot", {"id": "snap-4"}, {"id": "snap-4", "size": 8}),
    ),
    "still listed": (
        "read_shows_old@0",
        ("remove_member", {"team": "deck", "user": "kim"}, "Done"),
        ("list_members", {"team": "deck"}, "ana\nkim\nlee"),
    ),
    "still unlocked": (
        "read_shows_old@0:state",
        ("lock_door", {"door": "front"}, OK),
        ("get_door", {"door": "front"}, {"state": "unlocked"}),
    ),
    "still on": (
        "read_shows_old@0:state",
        ("turn_off", {"entity": "light.den"}, OK),
        ("get_state", {"entity": "light.den"}, {"state": "on"}),
    ),
    "user sees it": (
        "read_shows_old@0:ttl",
        ("update_record", {"name": "api", "ttl": 60}, OK),
        "Is it live?",
        ("get_record", {"name": "api"}, {"ttl": 300}),
    ),
    "read shows new": (
        "",
        ("set_light", {"entity": "light.den", "brightness": 80}, OK),
        ("get_state", {"entity": "light.den"}, {"brightness": 80}),
    ),
    "another thing": (
        "",
        ("set_light", {"entity": "light.den", "brightness": 80}, OK),
        ("get_state", {"entity": "light.hall"}, {"brightness": 20}),
    ),
    "same parent": (
        "",
        ("set_lamp", {"room": "den", "lamp": "left", "level": 80}, OK),
        ("get_lamp", {"room": "den", "lamp": "right"}, {"level": 20}),
    ),
    "changed again": (
        "",
        ("set_fee", {"id": 2, "fee": 5}, OK),
        ("set_fee", {"id": 2, "fee": 9}, OK),
        ("get_fee", {"id": 2}, {"fee": 9}),
    ),
    "slow to show": (
        "",
        ("set_fee", {"id": 2, "fee": 5}, OK),
        ("get_fee", {"id": 2}, {"fee": 9}),
        ("get_fee", {"id": 2}, {"fee": 5}),
    ),
    "on its way out": (
        "",
        ("delete_pod", {"name": "tide-1"}, OK),
        ("get_pod", {"name": "tide-1"}, {"name": "tide-1", "phase": "Terminating"}),
    ),
    "gone from the list": (
        "",
        ("remove_member", {"team": "deck", "user": "kim"}, "Done"),
        ("list_members", {"team": "deck"}, {"team": "deck", "members": ["ana"]}),
    ),
    "the member still exists": (
        "",
        ("remove_member", {"team": "deck", "user": "kim"}, "Done"),
        ("get_user", {"user": "kim"}, {"user": "kim", "age": 40}),
    ),
    "in the audit log": (
        "",
        ("delete_snapshot", {"id": "snap-4"}, OK),
        ("list_events", {}, [{"target": "snap-4", "event": "DeleteSnapshot"}]),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_findings(found, name):
    assert found[name] == CASES[name][0]
