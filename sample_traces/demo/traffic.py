"""Which conversations take place on each day."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from random import Random

from . import billing, incidents, issues
from .script import Script
from .story import SEARCH_DOWN, SERVER_ARRIVED

ONCALL, SUPPORT = "oncall-agent", "support-agent"
WEEKDAY_CONVERSATIONS, WEEKEND_CONVERSATIONS = 17, 6
FIRST_HOUR, LAST_HOUR = 7, 19
AGENT_OF_FLOW = {"incident": ONCALL, "release-notes": ONCALL, "triage": ONCALL, "billing": SUPPORT}


@dataclass(frozen=True)
class Errand:
    play: Callable[[Script], None]
    flow: str
    weight: int = 0  # Its share of ordinary traffic.
    days: tuple[int, ...] = ()  # A rare errand is planted on set days, so that its count never varies.


ERRANDS = (
    Errand(incidents.check_health, "incident", 8),
    Errand(incidents.read_logs, "incident", 6),
    Errand(incidents.find_bad_deploy, "incident", 5),
    Errand(incidents.find_in_code, "incident", 3),
    Errand(incidents.follow_runbook, "incident", 3),
    Errand(incidents.write_release_notes, "release-notes", 4),
    Errand(incidents.explain_change, "release-notes", 3),
    Errand(issues.look_for_issue, "triage", 20),
    Errand(issues.read_issue, "triage", 4),
    Errand(issues.report_bug, "triage", 3),
    Errand(issues.hand_over, "triage", 2),
    Errand(issues.close_issue, "triage", 4),
    Errand(issues.tidy_issue, "triage", 5),
    Errand(issues.comment_on_issue, "triage", 2),
    Errand(billing.check_paid_up, "billing", 27),
    Errand(billing.change_contact, "billing", 5),
    Errand(incidents.roll_back, "incident", days=(-69, -45, -26, -10)),
    Errand(incidents.move_lock, "incident", days=(-74, -60, -47, -33, -18, -5)),
    Errand(incidents.read_flag, "incident", days=(-73, -66, -55, -46, -38, -31, -24, -13, -4, 3)),
    Errand(incidents.redeliver, "incident", days=(-67, -52, -39, -17, 1)),
    Errand(incidents.find_in_code, "incident", days=(SEARCH_DOWN.days,) * 8),
    Errand(issues.audit, "triage", days=(-70, -56, -42, -28, -14, 0)),
    Errand(issues.sprint_report, "triage", days=(-59, -11, 3)),
    Errand(billing.give_credit, "billing", days=(-75, -61, -53, -41, -32, -25, -12, -3)),
    Errand(billing.resend, "billing", days=(-76, -68, -54, -48, -34, -27, -19, -7, 4)),
    Errand(billing.look_up_policy, "billing", days=tuple(SERVER_ARRIVED.days + n for n in (0, 0, 1, 2, 2, 3))),
)


def conversations(day: int, seed: int) -> Iterator[tuple[str, Script]]:
    """The flow and script of each conversation of a day. A day is the same whichever days surround it."""
    random = Random(f"{seed}/{day}")
    count = (WEEKDAY_CONVERSATIONS if day % 7 < 5 else WEEKEND_CONVERSATIONS) + random.randint(-2, 2)
    errands = random.choices(ERRANDS, [errand.weight for errand in ERRANDS], k=count)
    errands += [errand for errand in ERRANDS for planted in errand.days if planted == day]
    random.shuffle(errands)
    for errand, hour in zip(errands, sorted(random.uniform(FIRST_HOUR, LAST_HOUR) for _ in errands), strict=True):
        script = Script(random, timedelta(days=day, seconds=round(hour * 3600)))
        errand.play(script)
        yield errand.flow, script
