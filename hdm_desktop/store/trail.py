"""Who saw what and answered what, and when."""

import json
from collections.abc import Callable
from typing import NamedTuple

import sqlalchemy as sa

from hdm_desktop.store.database import Tx
from hdm_desktop.store.schema import cases, changes, events, exposures, readers, reads, references


class Step(NamedTuple):
    at: str
    who: str
    action: str
    case: int | None
    detail: str


def load(tx: Tx, in_words: Callable[[str, str, bool], str]) -> list[Step]:
    """Oldest first. `in_words` takes the stored labels asked and present, and whether there is an other finding."""
    name, key = (
        dict(tx.execute(sa.select(readers.c.key, readers.c.name)).all()),
        dict(tx.execute(sa.select(cases.c.id, cases.c.key)).all()),
    )
    steps = [
        Step(row.at, name[row.reader], "was shown advice", row.case, "")
        for row in tx.execute(sa.select(exposures))
    ]
    for row in tx.execute(sa.select(reads)):
        shown = f"; set shown: {row.advice['set']}" if row.advice else ""
        answer = in_words(row.asked, row.present, bool(row.other)) or row.outcome
        detail = f"{answer}; {'aided' if row.aided else 'unaided'}{shown}"
        detail += f"; entered by {row.actor}" * (row.actor != name[row.reader])
        steps.append(
            Step(
                row.at,
                name[row.reader],
                "amended" if row.supersedes else f"read ({row.origin})",
                row.case,
                detail,
            )
        )
    for row in tx.execute(sa.select(references)):
        answer = in_words(row.asked, row.present, bool(row.other))
        steps.append(Step(row.at, row.actor, f"reference ({row.origin})", row.case, answer))
    for row in tx.execute(sa.select(changes)):
        steps.append(Step(row.at, "", "settled answer changed", row.case, row.reason))
    for row in tx.execute(sa.select(events)):
        steps.append(
            Step(row.at, row.actor, row.action, key.get(row.detail.get("case")), json.dumps(row.detail))
        )
    return sorted(steps, key=lambda step: step.at)
