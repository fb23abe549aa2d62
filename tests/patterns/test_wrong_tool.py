"""Calls to the wrong tool, and sequences of two tools that are no mistake."""

import pytest

from traces import tool

FLEET = [tool(name) for name in ("get_deployment", "get_statefulset", "list_pods", "restart_deployment", "login")]
HOME = [tool(name) for name in ("lights", "scenes", "blinds")]
KITCHEN = [tool(name) for name in ("search_pantry", "search_recipes")]
NOT_FOUND = {"error": {"code": 404, "message": "Not found"}}
RECORD = {"id": "r-1", "owner": "kim"}
OK = {"ok": True}


def swap(first, second, result, arguments=None):
    arguments = arguments or {"name": "ledger-db"}
    return f"sibling_answered@0:{second}", "Look at ledger-db", (first, arguments, result), (second, arguments, RECORD)


def protest(words):
    first = "snoozeAlert", {"alert": "al-7"}, OK
    return "user_correction@0:resolveAlert", "Deal with al-7", first, words, ("resolveAlert", {"alert": "al-7"}, OK)


def follow_up(words):
    return "", *protest(words)[1:]


CASES = {
    "invented": (
        "not_offered@0:list_pods",
        FLEET,
        ("get_pods", {"ns": "a"}, "Herramienta desconocida"),
        ("list_pods", {"ns": "a"}, ["p"]),
    ),
    "invented, in any words": ("not_offered@0", FLEET, ("drain", {}, "Verktyget drain saknas")),
    "invented, never run": ("not_offered@0", FLEET, ("drain", {}, None)),
    "invented, no menu": ("not_offered@0", ("drain_node", {}, "Error: No such tool available: drain_node")),
    "invented, long answer": (
        "not_offered@0",
        FLEET,
        ("drain", {}, "There's nothing called drain. Pick from: " + "list_pods, " * 30),
    ),
    "menu was cut": ("", FLEET, ("get_node", {"name": "n1"}, RECORD)),
    "menu was cut, brief answer": ("", FLEET, ("cordon", {"name": "n1"}, "Done")),
    "kubernetes": swap(
        "get_deployment", "get_statefulset", 'Error from server (NotFound): deployments.apps "ledger-db" not found'
    ),
    "aws": swap(
        "DescribeDBInstances", "DescribeDBClusters", "An error occurred (DBInstanceNotFound) when calling the operation"
    ),
    "graphql": swap("org.get", "team.get", {"data": {"organization": None}}),
    "graphql error": swap(
        "org.fetch", "team.fetch", {"data": None, "errors": [{"message": "Could not resolve to an Organization"}]}
    ),
    "fhir": swap(
        "read-patient", "read-practitioner", {"resourceType": "Bundle", "type": "searchset", "total": 0, "entry": []}
    ),
    "elasticsearch": swap(
        "searchWiki",
        "searchTickets",
        {"took": 3, "hits": {"total": {"value": 0, "relation": "eq"}, "hits": []}},
        {"q": "ledger-db"},
    ),
    "echoed query": swap(
        "find_manual", "find_runbook", {"query": "ledger-db", "matches": [], "searched": 412}, {"query": "ledger-db"}
    ),
    "status": swap("geocode", "find_place", {"status": "ZERO_RESULTS"}),
    "reason": swap("get_visit", "get_referral", {"result": "error", "reason": "no such visit"}),
    "spanish": swap("buscar_cliente", "buscar_proveedor", "No se encontró ningún cliente."),
    "german": swap("kundeSuchen", "lieferantSuchen", "Leider gibt es dazu keinen Eintrag."),
    "japanese": swap("顧客検索", "仕入先検索", "該当するデータはありません。"),
    "swedish": swap("hitta_kund", "hitta_leverantor", "Inga träffar."),
    "own words": swap("lookup_host", "lookup_service", "That doesn't ring a bell."),
    "empty list": swap("list_charges", "list_payouts", [], {"account": "ledger-db"}),
    "other parameter": (
        "sibling_answered@0:track_parcel",
        ("get_order", {"order_id": "1Z99"}, NOT_FOUND),
        ("track_parcel", {"tracking": "1Z99"}, RECORD),
    ),
    "write": (
        "sibling_answered@0:delete_folder",
        ("delete_file", {"path": "/a"}, "Error: /a is a directory"),
        ("delete_folder", {"path": "/a"}, OK),
    ),
    "unlike writes": (
        "sibling_answered@0:void_hold",
        ("refund_charge", {"id": "h_1"}, NOT_FOUND),
        ("void_hold", {"id": "h_1"}, OK),
    ),
    "named": (
        "error_names_tool@0:get_statefulset",
        FLEET,
        ("get_deployment", {"name": "db"}, "db is a StatefulSet; see get_statefulset."),
    ),
    "named in chinese": (
        "error_names_tool@0:scenes",
        HOME,
        ("lights", {"id": "movie"}, "movie 是场景，请改用 scenes。"),
        ("scenes", {"id": "movie"}, OK),
    ),
    "named as a word": (
        "error_names_tool@0:blinds",
        HOME,
        ("lights", {"id": "c1"}, {"error": "c1 is a cover and is controlled by blinds"}),
        ("blinds", {"id": "c1"}, OK),
    ),
    "a word, not a name": ("", HOME, ("scenes", {"id": "movie"}, {"error": "Two lights in this scene are unplugged"})),
    "log in first": (
        "",
        FLEET,
        ("list_pods", {}, {"error": "No session. Call login."}),
        ("login", {}, OK),
        ("list_pods", {}, ["p"]),
    ),
    "advice on a value": (
        "",
        FLEET,
        ("get_deployment", {"name": "x1"}, "Error: x1 not found. list_pods shows what is running."),
    ),
    "a hint after success": (
        "",
        FLEET,
        ("restart_deployment", {"name": "x1"}, "Restarted. Use get_deployment to watch it."),
    ),
    "irrelevant": (
        "irrelevant_answer@0:search_flights",
        "When do I fly to Oslo?",
        ("search_hotels", {"q": "Oslo"}, [{"name": "Oslo Grand"}]),
        ("search_flights", {"q": "Oslo"}, [{"departs": "Friday"}]),
        {"reply": "On Friday."},
    ),
    "both used": (
        "",
        "Plan Oslo",
        ("search_hotels", {"q": "Oslo"}, [{"name": "Oslo Grand"}]),
        ("search_flights", {"q": "Oslo"}, [{"departs": "Friday"}]),
        {"reply": "Fly Friday, stay at the Grand."},
    ),
    "not what I asked": protest("That isn't what I asked for."),
    "no": protest("No, close it for good."),
    "not snooze": protest("Resolve it, don't snooze it!"),
    "only": protest("That only hides it for an hour. It needs to be closed."),
    "french": protest("Non, je voulais la résoudre."),
    "german protest": protest("Ich meinte schließen, nicht pausieren."),
    "japanese protest": protest("スヌーズじゃなくて解決にして"),
    "grievance": protest("Snoozing doesn't end it."),
    "news of someone": follow_up("She doesn't own that host now, so resolve it."),
    "an outcry": protest("Why on earth is it snoozed? It is over!"),
    "what was asked for": ("", "Snooze al-7", *protest("No luck. Resolve it.")[2:]),
    "taken back": (
        "user_correction@0:moveStock",
        "Forty bolts go to bay 2",
        ("adjustStock", {"sku": "B-1", "delta": -40}, OK),
        "Nothing was lost!",
        ("adjustStock", {"sku": "B-1", "delta": 40}, OK),
        ("moveStock", {"sku": "B-1", "to": "bay-2"}, OK),
    ),
    "next job": follow_up("Thanks. Now resolve it."),
    "no need": follow_up("No need to keep it, resolve it."),
    "own mistake": follow_up("Sorry, I meant resolve."),
    "second thoughts": follow_up("Actually, on second thought, resolve it instead."),
    "another value": (
        "",
        ("snoozeAlert", {"alert": "al-7"}, OK),
        "No, I meant al-8.",
        ("snoozeAlert", {"alert": "al-8"}, OK),
    ),
    "another channel": (
        "user_correction@0:send_sms",
        "Tell Kim",
        ("send_email", {"to": "k@x.org"}, OK),
        "Not an email, a text.",
        ("send_sms", {"to": "+44123"}, OK),
    ),
    "undone first": (
        "user_correction@0:create_event",
        "Lunch at 1",
        ("create_task", {"title": "Lunch"}, {"id": "t1"}),
        "Not a task, put it in my calendar",
        ("delete_task", {"id": "t1"}, OK),
        ("create_event", {"title": "Lunch"}, {"id": "e1"}),
    ),
    "search then get": (
        "",
        ("search_guests", {"q": "G-12"}, [{"id": "G-12"}]),
        ("get_guest", {"id": "G-12"}, RECORD),
        {"reply": "Kim."},
    ),
    "check then create": ("", ("get_bucket", {"name": "logs"}, NOT_FOUND), ("create_bucket", {"name": "logs"}, OK)),
    "check then an unknown verb": (
        "",
        ("get_bucket", {"name": "logs"}, NOT_FOUND),
        ("provision_bucket", {"name": "logs"}, RECORD),
    ),
    "check then create in dutch": (
        "",
        ("zoek_klant", {"naam": "Vos"}, []),
        ("klant_toevoegen", {"naam": "Vos"}, RECORD),
    ),
    "update or create": ("", ("update_dns", {"name": "www"}, NOT_FOUND), ("create_dns", {"name": "www"}, OK)),
    "outage": (
        "",
        ("get_rate", {"pair": "EURUSD"}, {"error": "upstream connect error"}),
        ("get_cached_rate", {"pair": "EURUSD"}, RECORD),
    ),
    "hub offline": (
        "",
        ("get_sensor", {"id": "s1"}, "The hub did not respond."),
        ("get_history", {"id": "s1"}, RECORD),
    ),
    "outage in german": (
        "",
        ("kurs_abrufen", {"paar": "EUR"}, "Fehler: Dienst vorübergehend nicht verfügbar"),
        ("kurs_lesen", {"paar": "EUR"}, RECORD),
    ),
    "quota": (
        "",
        ("web_search", {"q": "tides"}, {"error": "Daily quota exhausted"}),
        ("news_search", {"q": "tides"}, [RECORD]),
    ),
    "permission": (
        "",
        ("get_salary", {"id": "e4"}, {"error": "Restricted to HR staff"}),
        ("get_profile", {"id": "e4"}, RECORD),
    ),
    "refusal": (
        "",
        ("cancel_shipment", {"id": "s4"}, {"error": "The parcel has left the depot"}),
        ("start_return", {"id": "s4"}, OK),
    ),
    "refusal then a look": (
        "",
        ("cancel_shipment", {"id": "s4"}, {"error": "Too late"}),
        ("get_shipment", {"id": "s4"}, RECORD),
    ),
    "both asked for": (
        "",
        "Any allergies or medications for p-4?",
        ("list_allergies", {"patient": "p-4"}, []),
        ("list_medications", {"patient": "p-4"}, [RECORD]),
    ),
    "both asked for in spanish": (
        "",
        "¿Tiene p-4 alergias o medicación?",
        ("list_allergies", {"patient": "p-4"}, []),
        ("list_medications", {"patient": "p-4"}, [RECORD]),
    ),
    "survey": (
        "",
        "Brief me on Kim",
        ("find_guest", {"q": "Kim"}, [{"id": "g7"}]),
        ("list_complaints", {"guest": "g7"}, []),
        ("list_stays", {"guest": "g7"}, [RECORD]),
    ),
    "same parent only": (
        "",
        ("get_room", {"hotel": "h1", "number": 9}, NOT_FOUND),
        ("list_rooms", {"hotel": "h1"}, [RECORD]),
    ),
    "teacher": (
        "sibling_answered@0:get_return",
        ("get_sale", {"id": "RMA-204"}, NOT_FOUND),
        ("get_return", {"id": "RMA-204"}, RECORD),
    ),
    "pupil": ("unrecovered_confusion@0:get_return", ("get_sale", {"id": "RMA-977"}, NOT_FOUND)),
    "truly absent": ("", ("get_sale", {"id": "S-977"}, NOT_FOUND)),
    "teacher of words": (
        "sibling_answered@0:search_policies",
        "What is the policy on parental leave?",
        ("search_people", {"q": "parental leave"}, []),
        ("search_policies", {"q": "parental leave"}, [RECORD]),
    ),
    "pupil of words": (
        "unrecovered_confusion@0:search_policies",
        "Find our remote work policy",
        ("search_people", {"q": "remote work"}, []),
    ),
    "overlooked": (
        "overlooked_sibling@0:search_recipes",
        KITCHEN,
        "Find the recipe for dal",
        ("search_pantry", {"q": "dal"}, []),
    ),
    "overlooked, by its description": (
        "overlooked_sibling@0:buscar_platos",
        [tool("buscar_despensa", "Busca ingredientes."), tool("buscar_platos", "Busca recetas por nombre.")],
        "¿Tenemos una receta de dal?",
        ("buscar_despensa", {"texto": "dal"}, []),
    ),
    "another kind of id": (
        "sibling_answered@0:get_receipt",
        ("get_lease", {"lease_id": "R-88"}, {"error": "Okänt avtal"}),
        ("get_receipt", {"receipt_id": "R-88"}, RECORD),
    ),
    "a heading": swap("open_page", "read_pdf", "### Error\nledger-db is a download"),
    "a status line": swap("get_deployment", "get_statefulset", 'HTTP 404\n{"title": "Unknown"}'),
    "an empty answer in XML": swap(
        "search_books", "search_theses", '<reply status="ok"><hits/></reply>', {"q": "ledger-db"}
    ),
    "the user's own slip": (
        "",
        ("get_sale", {"id": "RMA-978"}, NOT_FOUND),
        "I misread it: S-12.",
        ("get_sale", {"id": "S-12"}, RECORD),
    ),
    "sibling's subject in passing": ("", KITCHEN, "Enough dal for that recipe?", ("search_pantry", {"q": "dal"}, [])),
    "truly nobody": ("", "Do we have a tax lawyer?", ("search_people", {"q": "tax lawyer"}, [])),
}


@pytest.mark.parametrize("name", CASES)
def test_findings(found, name):
    assert found[name] == CASES[name][0]
