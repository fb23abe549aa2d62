import pytest

from toolsift_ingest.effects import effect_of, is_recovery
from toolsift_ingest.words import name_words, snake_case

EFFECTS = {
    "destroy": "prune_images rm_file expunge_mailbox mcp__db__dropTable find_and_delete force_push 删除订单",
    "write": "create_issue refund_order get_or_create_user find_and_replace sendEmail rollback_release",
    "read": "get_purge_status list_deleted_items refund_status mcp__delete__get_item 查询订单",
    None: "bash run_sql think",
}


@pytest.mark.parametrize(("name", "effect"), [(name, key) for key, names in EFFECTS.items() for name in names.split()])
def test_a_name_says_what_a_tool_does(name, effect):
    assert effect_of(name) == effect


def test_annotations_outweigh_words_and_an_action_outweighs_both():
    assert effect_of("delete_preview", {"readOnlyHint": True}) == "read"
    assert effect_of("get_next", {"readOnlyHint": False}) == "write"
    assert effect_of("sync", {"destructiveHint": True}) == "destroy"
    assert effect_of("remove_filter", {"destructiveHint": False}) == "write"
    assert effect_of("issues", {"destructiveHint": True}, action="list") == "read"


def test_only_the_opening_of_a_description_counts():
    assert effect_of("tidy", description="Permanently deletes old rows.") == "destroy"
    assert effect_of("archive_row", description="Archives a row, and does not delete it.") == "write"


def test_recovery_tools():
    assert all(map(is_recovery, ("rollback_release", "roll_back", "page_on_call", "回滚版本")))
    assert is_recovery("previous_release", description="Rolls back to the release before.")
    assert not any(map(is_recovery, ("list_rollbacks", "create_issue")))


def test_names_split_in_any_style():
    assert name_words("getHTTPStatus.v2-café") == ("get", "http", "status", "v", "cafe")
    assert snake_case("listK8sPods") == "list_k8s_pods"
