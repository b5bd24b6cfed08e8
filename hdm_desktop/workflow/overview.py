"""How far the work has come, who has what, and how much reading is still needed."""

from dataclasses import dataclass

import numpy as np

from hdm_desktop.decide import workload
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.records import Reader
from hdm_desktop.domain.task import Routing
from hdm_desktop.domain.words import count
from hdm_desktop.store import accounts, derived, pairs
from hdm_desktop.workflow.assessing import assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

SAMPLE = 400


@dataclass(frozen=True)
class Member:
    reader: Reader
    reads: int
    queued: int
    offline: int
    role: str
    lead: bool

    @property
    def state(self) -> str:
        return "retired" if self.reader.retired else "available" if self.reader.available else "away"

    def cells(self, shared: bool) -> list[object]:
        """Under `header`."""
        numbers = [f"{number:,}" for number in (self.reads, self.queued, self.offline)]
        login = [(self.role or "none") + " (lead)" * self.lead] * shared
        return [
            self.reader.name,
            *login,
            self.state,
            *numbers,
            f"{self.reader.cost:g}",
            self.reader.capacity or "no limit",
        ]


def header(shared: bool) -> list[str]:
    return [
        "Reader",
        *["Login"] * shared,
        "State",
        "Cases read",
        "In queue",
        "Offline",
        "Cost",
        "Reads a day",
    ]


@dataclass(frozen=True)
class Overview:
    actions: dict[Action, int]
    members: list[Member]
    unassigned: int
    limited: bool  # by a table of who is eligible
    further_reads: int
    reads_needed: int
    adjudications_needed: int

    def __str__(self) -> str:
        settled, total = self.actions[Action.SETTLED], sum(self.actions.values())
        text = f"{settled:,} of {count(total, 'case')} settled."
        if settled < total:
            needed = f"{count(self.reads_needed, 'more read')} and {count(self.adjudications_needed, 'adjudication')}"
            text += f" The rest should take about {needed}."
        return text + f" Nobody can be asked for {count(self.unassigned, 'open case')}." * bool(
            self.unassigned
        )


def overview(project: Project) -> Overview:
    project.need_lead()
    with project.reading() as tx:
        state, routes = State(project, tx), derived.load_routes(tx)
        actions = {action: sum(route.action == action for route in routes) for action in Action}
        open_ = [route for route in routes if route.action in (Action.CONFIRM, Action.DEFER)]
        reads, lengths = derived.count_reads(tx), derived.queue_lengths(tx)
        offline, logins = pairs.outstanding(tx), {a.reader: (a.role, a.lead) for a in accounts.everyone(tx)}
        listed = sorted((r for r in state.readers if r.active or r.retired), key=lambda r: r.name.casefold())
        members = [
            Member(
                reader,
                reads.get(reader.key, (0, 0))[0],
                lengths.get(reader.key, 0),
                offline.get(reader.key, 0),
                *logins.get(reader.key, ("", False)),
            )
            for reader in listed
        ]
        sample = [route.case for route in open_[:: len(open_) // SAMPLE + 1]]
        each, stuck = _forecast(Ledger(state, sample)) if sample else (0, 0)
        return Overview(
            actions=actions,
            members=members,
            unassigned=sum(route.reader is None for route in open_) if listed else 0,
            limited=bool(state.settings.get("eligibility")),
            further_reads=derived.spending(tx)[0],
            reads_needed=round(each * len(open_)),
            adjudications_needed=round(stuck * len(open_)) + actions[Action.ADJUDICATE],
        )


def _forecast(ledger: Ledger) -> tuple[float, float]:
    """Reads and adjudications for each open case."""
    state, assessment = ledger.state, assess(ledger)
    if state.alone:
        return 1, 0
    reads, stuck = workload.forecast(
        state.policy, ledger.opinions.model, ledger.opinions.flagged, ledger.votes, assessment.worth
    )
    if state.project.task.routing is Routing.GREEDY:
        reads = assessment.allowed.sum(axis=1)
    reads = np.where(ledger.audit, np.maximum(state.reads_to_agree - assessment.reads, 1), reads)
    return float(reads.mean()), float(stuck.mean())
