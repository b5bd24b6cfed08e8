"""Current answers that contradict each other. The higher rank's stands, and the case goes to adjudication."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from hdm_desktop.domain import ranks
from hdm_desktop.store import answers, cases, sql
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow.project import Project


def contradicts(project: Project, one: Any, other: Any) -> bool:
    """Whether one stored read or reference says anything that the other does not."""
    if one.other and not other.other:
        return True
    if (one.asked, one.present) == (other.asked, other.present):
        return False
    said, heard = project.ticks([one, other])
    return bool(((said >= 0) & (said != heard)).any())


def highest(rows: Sequence[ranks.Row]) -> list[ranks.Row]:
    """Those of the highest rank."""
    top = max(ranks.RANKS[row.origin] for row in rows)
    return [row for row in rows if ranks.RANKS[row.origin] == top]


def in_conflict(project: Project, rows: Sequence[Any]) -> bool:
    """Among a case's current references, or one reader's current reads of it."""
    return len(rows) > 1 and any(contradicts(project, row, top) for top in highest(rows) for row in rows)


def review(project: Project, tx: Tx, keys: sql.Keys) -> None:
    """Of the cases marked as in conflict, keep those that are. A reference ends a conflict between reads."""
    if not (marked := cases.in_conflict(tx, keys)):
        return
    entered = defaultdict(list)
    for row in answers.load_references(tx, marked):
        if row.origin not in ranks.RESTATED:
            entered[row.case].append(row)
    lineages = answers.lineages(tx, marked).items()
    split = {case for (case, _), reads in lineages if in_conflict(project, ranks.current(reads))}
    cases.set_conflicts(
        tx, {key: in_conflict(project, entered[key]) if entered[key] else key in split for key in marked}
    )
