"""From an empty store to a full one, in the browser."""

import json

import pytest
from playwright.sync_api import expect

import toolsift
from toolsift.dashboard.frame import PAGES
from traces import chat, load, tool

TOOLS = [tool("find_book", "Find a book.", title="string"), tool("list_shelves", "List the shelves.")]


@pytest.fixture
def visitor(serve, visit, store):
    visitor = visit(serve(store.path))
    yield visitor
    visitor.page.close()


def upload(visitor, name, text):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()}
    box = visitor.page.locator("input[type=file]").element_handle()
    box.set_input_files(file)
    # A new box replaces it once the file is loaded. The next file must not go to the old one.
    visitor.page.wait_for_function("box => !box.isConnected", arg=box)


def open_every_page(visitor):
    for page in PAGES[1:]:
        visitor.open(f"/{page.name}")
        expect(visitor.page.locator(".ts h1")).to_have_text(page.title)


def test_a_store_fills_by_upload_and_by_another_process(visitor, store):
    visitor.load("/")
    expect(visitor.answer).to_contain_text("This store is empty")
    expect(visitor.main).to_contain_text("toolsift ingest traces/")

    upload(visitor, "notes.txt", "These are not traces.")
    expect(visitor.page.locator(".ts-note")).to_contain_text("notes.txt")
    expect(visitor.answer).to_contain_text("This store is empty")

    upload(visitor, "tools.json", json.dumps(TOOLS))
    expect(visitor.page.locator(".ts-note")).to_contain_text("1 catalog added")
    expect(visitor.answer).to_have_text("No traces here yet.")
    open_every_page(visitor)

    visitor.open("/sources?tab=rejects")
    first = chat("first", "Find Emma", ("find_book", {"title": "Emma"}, {"shelf": 4}), tools=TOOLS)
    upload(visitor, "chats.jsonl", json.dumps(first) + '\n{"id": "cut sho\n')
    expect(visitor.page.locator(".ts-note")).to_contain_text("1 record loaded, 0 repeated, 1 rejected")
    expect(visitor.rows).to_contain_text(["chats.jsonl"])
    open_every_page(visitor)

    visitor.open("/calls")
    expect(visitor.answer).to_have_text("1 call.")
    visitor.page.get_by_role("textbox", name="Search").fill("half a thou")
    load(toolsift.open(store.path), chat("second", "Find Ulysses", ("find_book", {"title": "Ulysses"}, {"shelf": 2})))
    expect(visitor.answer).to_have_text("2 calls.")

    expect(visitor.page.get_by_role("textbox", name="Search")).to_have_value("half a thou")
    visitor.page.get_by_role("textbox", name="Search").fill("")

    store.settings_path.write_text("timezone = 5\n")
    expect(visitor.page.locator(".ts-note")).to_contain_text("toolsift.toml")
    store.settings_path.unlink()
    expect(visitor.answer).to_have_text("2 calls.")


def test_an_upload_replaces_the_one_of_the_same_name(visitor, store):
    visitor.load("/sources?tab=rejects")
    first = json.dumps(chat("first", "Find Emma", ("find_book", {"title": "Emma"}, {"shelf": 4})))
    upload(visitor, "chats.jsonl", first + '\n{"id": "cut sho\n')
    expect(visitor.answer).to_contain_text("1 record could not be read")
    upload(visitor, "chats.jsonl", first + "\n" + json.dumps(chat("second", "Thanks")))
    expect(visitor.page.locator(".ts-note")).to_contain_text("1 record loaded, 1 repeated, 0 rejected")
    expect(visitor.answer).not_to_contain_text("could not be read")

    upload(visitor, "tools.json", json.dumps(TOOLS))
    upload(visitor, "tools.json", json.dumps([tool("find_book", "Find a book by its title.", title="string")]))
    assert store.tools()["tool"].to_list() == ["find_book"]
    assert sorted(store.sources()["path"]) == ["upload:chats.jsonl", "upload:tools.json"]
    visitor.load("/tool?tool=find_book&tab=definition")
    expect(visitor.main).to_contain_text("Find a book by its title.")
    expect(visitor.main).not_to_contain_text("Find a book.")


def test_a_read_only_dashboard_takes_no_uploads(serve, visit, store):
    reader = visit(serve(store.path, "--read-only"))
    reader.load("/sources")
    expect(reader.main).to_contain_text("read-only")
    expect(reader.page.locator("input[type=file]")).to_have_count(0)
