"""Arguments that were at fault, and failures that were not an argument's."""

import pytest

from traces import tool

RECORD = {"id": "r-1", "owner": "kim"}
BOOK = tool(
    "book",
    required=["guests"],
    guests={"type": "integer", "minimum": 1},
    day={"type": "string", "format": "date"},
    note="string",
)


def with_schema(schema):
    return [{"type": "function", "function": {"name": "book", "parameters": schema}}]


def complaint(result, parameter="when"):
    return f"server_validation@0{parameter and ':' + parameter}", (
        "add_visit",
        {"when": "soonish", "ward": "w2"},
        result,
    )


def mended(result):
    return *complaint(result), ("add_visit", {"when": "2031-03-04", "ward": "w2"}, RECORD)


def respelt(before, after, result=()):
    calls = [("get_thing", {"thing": before}, result), ("get_thing", {"thing": after}, RECORD)]
    return "respelt_retry@0:thing", *calls


def another(before, after):
    return "", *respelt(before, after)[1:]


def innocent(result, name="add_visit"):
    return "", (name, {"ward": "w2", "amount": 900}, result)


CASES = {
    "type": ("schema_violation@0:guests", [BOOK], ("book", {"guests": "two"}, RECORD)),
    "required": ("schema_violation@0:guests", [BOOK], ("book", {}, None)),
    "range": ("schema_violation@0:guests", [BOOK], ("book", {"guests": 0}, "Error")),
    "format": ("schema_violation@0:day", [BOOK], ("book", {"guests": 1, "day": "Friday"}, "Error")),
    "format, accepted": ("", [BOOK], ("book", {"guests": 1, "day": "2031-3-4"}, RECORD)),
    "null for left out": ("", [BOOK], ("book", {"guests": 1, "note": None}, RECORD)),
    "unlisted": ("unknown_parameter@0:vip", [BOOK], ("book", {"guests": 1, "vip": True}, RECORD)),
    "aliases": (
        "schema_violation@0:stay.fee",
        with_schema(
            {"type": "dict", "properties": {"stay": {"type": "OBJECT", "properties": {"fee": {"type": "float"}}}}}
        ),
        ("book", {"stay": {"fee": "x"}}, RECORD),
    ),
    "invalid schema": (
        "",
        with_schema({"type": "object", "properties": {"a": {"type": "wibble"}}}),
        ("book", {"a": 1}, RECORD),
    ),
    "outside reference": (
        "",
        with_schema({"type": "object", "properties": {"a": {"$ref": "other.json"}}}),
        ("book", {"a": 1}, RECORD),
    ),
    "masked": (
        "",
        [tool("connect", url={"type": "string", "pattern": "^[a-z0-9:/@]+$"})],
        ("connect", {"url": "postgresql://app:hunter2pass@db/x"}, RECORD),
    ),
    "cut short": ("unparseable@0", [BOOK], ("book", '{"guests": 2', "Ogiltig indata")),
    "two objects": ("unparseable@0", ("book", '{"guests": 2}{"guests": 3}', {"error": "bad json"})),
    "not json at all": ("unparseable@0", [BOOK], ("book", "guests=2", "Could not read that.")),
    "plain text tool": ("", ("apply_patch", "*** Begin Patch\n*** End Patch", "Error: no hunks")),
    "no flag": ("server_validation@0:owner", ("list_branches", {"repo": "a"}, "missing required parameter: owner")),
    "pydantic": complaint("1 validation error for Visit\nwhen\n  Input should be a valid datetime"),
    "zod": complaint(
        'MCP error -32602: Invalid arguments for tool add_visit: [{"code": "invalid_date", "path": ["when"]}]'
    ),
    "fastapi": complaint(
        {"detail": [{"loc": ["body", "when"], "msg": "value is not a valid datetime", "type": "value_error"}]}
    ),
    "grpc": complaint("rpc error: code = InvalidArgument desc = when: cannot be read as a time"),
    "aws": complaint(
        "An error occurred (ValidationException) when calling the AddVisit operation: 'soonish' is no time"
    ),
    "problem details": complaint(
        {"type": "about:blank", "title": "Bad Request", "status": 400, "detail": "when is no date"}
    ),
    "graphql": complaint(
        {"data": {"addVisit": {"visit": None, "userErrors": [{"field": ["when"], "message": "is invalid"}]}}}
    ),
    "fhir": complaint(
        {
            "resourceType": "OperationOutcome",
            "issue": [{"severity": "error", "code": "invalid", "diagnostics": "soonish is no dateTime"}],
        }
    ),
    "chinese": complaint({"code": 40001, "msg": "参数错误：when"}),
    "portuguese": complaint("Data inválida: soonish"),
    "finnish": mended({"error": "Päivämäärä on virheellinen"}),
    "friendly": mended("Hmm, when is soonish? Give me something like 2031-01-31."),
    "timeout": innocent("Error: the request timed out"),
    "user refuses": innocent("The user doesn't want to proceed with this tool use. The tool use was rejected."),
    "expired key": innocent({"error": "invalid_token"}),
    "wrong state": innocent({"status": 400, "error": "Invalid transition: the visit is closed"}),
    "business rule": innocent({"status": 422, "error": "The amount is above the daily limit of 500"}),
    "a rule that names a field": innocent({"error": "The amount must be approved by two managers"}),
    "a file": innocent("def check():\n    raise ValueError('invalid argument')\n    # error handling", "read_file"),
    "a log": innocent("ERROR: invalid input syntax\nERROR: missing required field", "tail_log"),
    "a failed job": innocent({"job": "j1", "state": "FAILED", "error": "ValidationError: bad ward"}, "get_job"),
    "a failed job in prose": innocent("j1 FAILED: invalid manifest", "get_job"),
    "a verdict": innocent({"valid": False, "errors": ["invalid postcode"]}, "validate_address"),
    "a failing command": ("", ("bash", {"command": "make"}, {"stderr": "error: invalid operands", "exit_code": 2})),
    "another choice": (
        "",
        ("pick_seat", {"seat": "12A"}, {"error": "Someone has 12A"}),
        ("pick_seat", {"seat": "14C"}, RECORD),
    ),
    "a smaller amount": (
        "",
        ("withdraw", {"amount": 900}, {"error": "That is more than the account holds"}),
        ("withdraw", {"amount": 50}, RECORD),
    ),
    "case": respelt("sku-a1", "SKU-A1"),
    "accents": respelt("Malmo", "Malmö"),
    "typo": respelt("paymnets-api", "payments-api"),
    "prefix": respelt("4471", "PO-4471", {"error": "not found"}),
    "hash": respelt("#4471", "4471"),
    "padding": respelt("MRN-52", "MRN-00052"),
    "date order": respelt("04/03/2031", "2031-03-04"),
    "name for code": respelt("Lisbon", "LIS", "Nenhum voo."),
    "chinese name for id": respelt("华东仓", "wh-east", "暂无数据"),
    "qualified": respelt("kitchen", "light.kitchen", "Unknown entity"),
    "phone": respelt("020 7946 0018", "+442079460018"),
    "next id": another("PO-4471", "PO-4472"),
    "next day": another("2031-03-04", "2031-03-05"),
    "another word": another("pending", "shipped"),
    "another region": another("us-east-1", "us-west-1"),
    "wider": ("", ("list_jobs", {"queue": "mail", "state": "dead"}, []), ("list_jobs", {"queue": "mail"}, [RECORD])),
    "the user's own slip": (
        "",
        ("get_thing", {"thing": "ab-cdef"}, []),
        "Oops: ab-cdeg",
        ("get_thing", {"thing": "ab-cdeg"}, RECORD),
    ),
    "good 1": ("", ("list_shifts", {"site": "leeds-north"}, [RECORD]), ("list_staff", {"site": "york"}, [RECORD])),
    "label": ("label_for_id@0:site", ("list_shifts", {"site": "Leeds North"}, [])),
    "label, by other tools": ("label_for_id@0:site", ("list_vans", {"site": "利兹北"}, "没有车辆")),
    "label for an id": ("label_for_id@0:driverId", ("get_driver", {"driverId": "Kim Lo"}, "null")),
    "rightly empty": ("", ("list_shifts", {"site": "hull"}, [])),
    "good 2": ("", ("list_hotels", {"city": "Paris"}, [RECORD]), ("list_inns", {"city": "nyc"}, [RECORD])),
    "labels work here": ("", ("list_hotels", {"city": "Port Ellen"}, [])),
}


@pytest.mark.parametrize("name", CASES)
def test_findings(found, name):
    assert found[name] == CASES[name][0]
