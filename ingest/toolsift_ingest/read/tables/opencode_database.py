"""The sessions in OpenCode's SQLite database, as `opencode export` would write them."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.content import Content, Part
from toolsift_ingest.read.messages.values import mapping

_TABLES = frozenset({"session", "message", "part"})
_OTHER_DATABASE = "it is a database, not a trace file"


class OpenCodeSessions:
    def __init__(self, content: Content) -> None:
        self._content = content
        self.count = 0

    def __iter__(self) -> Iterator[Part]:
        if (path := self._content.local_path) is None:
            self._content.fault = BadRecord("a SQLite database is read only as a plain file on this machine")
            return
        try:
            with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro", uri=True)) as database:
                yield from self._sessions(database)
        except (sqlite3.Error, TypeError):
            self._content.fault = BadRecord("the SQLite database is damaged, locked, or not OpenCode's")

    def _sessions(self, database: sqlite3.Connection) -> Iterator[Part]:
        tables = {name for (name,) in database.execute("select name from sqlite_master where type = 'table'")}
        if not tables >= _TABLES:
            self._content.fault = BadRecord(_OTHER_DATABASE)
            return
        offset = 0
        sessions = database.execute("select id, parent_id, directory, version from session order by time_created")
        for session, parent, directory, version in sessions.fetchall():
            messages: dict[str, dict[str, Any]] = {}
            query = "select id, data from message where session_id = ? order by time_created, id"
            for message, data in database.execute(query, [session]):
                messages[message] = {"info": mapping(data) | {"id": message}, "parts": []}
            query = "select id, message_id, data from part where session_id = ? order by id"
            for part, message, data in database.execute(query, [session]):
                offset += len(data)
                if message in messages:
                    messages[message]["parts"].append(mapping(data) | {"id": part})
            info = {"id": session, "parentID": parent, "directory": directory, "version": version, "time": {}}
            self.count += 1
            yield Part(self.count, offset, {"info": info, "messages": list(messages.values())})
        if "session_message" in tables:
            query = "select 1 from session_message where session_id not in (select session_id from message)"
            if database.execute(query).fetchone():
                self._content.fault = BadRecord("sessions of OpenCode 2 are not read from the database; export them")
