"""Which steps of the plan a visitor has unticked.

The session holds them. The URL cannot: a click made while the page is being drawn comes with the URL as it was before
the last click. The URL only mirrors them, for links, and a cookie keeps them for the visitor's next session.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import streamlit as st

COOKIE = "toolsift_unticked"
COOKIE_SECONDS = 90 * 86_400


@dataclass
class Ticks:
    store: str
    # Short marks of step ids, so that hundreds fit in a cookie. They outlive a filter that hides their steps.
    marks: set[str]
    mirrored: set[frozenset[str]] = field(default_factory=set)  # Each value that this session has put in the URL.
    generation: int = 0  # Widgets are made anew when anything but their own click changes them.

    def unticked(self, step_ids: Collection[str]) -> list[str]:
        """Also takes in a link's `skip`, which holds step ids or kinds."""
        linked = frozenset(st.query_params.get_all("skip"))
        if linked and linked not in self.mirrored:
            self.set_all(step_ids, is_ticked=True)
            self.set_all([key for key in step_ids if {key, key.partition(":")[0]} & linked], is_ticked=False)
        unticked = sorted(key for key in step_ids if self._mark(key) in self.marks)
        self.mirrored.add(frozenset(unticked))
        if linked != frozenset(unticked):
            st.query_params["skip"] = unticked
        cookie = f"{COOKIE}={'.'.join(sorted(self.marks))}; max-age={COOKIE_SECONDS}; path=/; samesite=strict"
        st.html(f"<script>document.cookie = '{cookie}'</script>", unsafe_allow_javascript=True)
        return unticked

    def set_all(self, step_ids: Collection[str], *, is_ticked: bool) -> None:
        self._set(step_ids, is_ticked)
        self.generation += 1

    def box(self, step_id: str, is_ticked: bool) -> dict[str, Any]:
        """The arguments of one step's checkbox."""
        key = f"tick-{self.generation}-{self._mark(step_id)}"
        return {"value": is_ticked, "key": key, "on_change": lambda: self._set([step_id], st.session_state[key])}

    def switch(self, kind: str, step_ids: list[str], is_on: bool) -> dict[str, Any]:
        """The arguments of the switch for a whole kind of step."""
        key = f"kind-{self.generation}-{kind}-{is_on}"
        return {"value": is_on, "key": key, "on_change": lambda: self.set_all(step_ids, is_ticked=not is_on)}

    def _set(self, step_ids: Collection[str], is_ticked: bool) -> None:
        marks = set(map(self._mark, step_ids))
        self.marks = self.marks - marks if is_ticked else self.marks | marks

    def _mark(self, step_id: str) -> str:
        return f"{crc32(f'{self.store} {step_id}'.encode(errors='replace')):x}"


def visitors_ticks(store: str) -> Ticks:
    if "ticks" not in st.session_state:
        kept = st.context.cookies.get(COOKIE, "").split(".")
        st.session_state["ticks"] = Ticks(store, {mark for mark in kept if mark.isascii() and mark.isalnum()})
    ticks: Ticks = st.session_state["ticks"]
    return ticks
