"""How far the work has come, who has what, and how much reading is still needed."""

from dataclasses import dataclass, replace

import numpy as np

from hdm_desktop.decide import workload
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.records import Reader
from hdm_desktop.domain.task import Routing
from hdm_desktop.domain.trust import Trust
from hdm_desktop.domain.words import count
from hdm_desktop.store import accounts, cases, derived, pairs
from hdm_desktop.workflow import changes, upkeep
from hdm_desktop.workflow.assessing import assess
from hdm_desktop.workflow.changes import Change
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
    trust: Trust
    alone: bool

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
            "reads alone" if self.alone and self.reader.active else str(self.trust),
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
        "Trust",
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
    no_image: int  # open cases
    unreadable: int  # settled with no answer
    changes: list[Change]

    def __str__(self) -> str:
        settled, total = self.actions[Action.SETTLED], sum(self.actions.values())
        sentences = [f"{settled:,} of {count(total, 'case')} settled."]
        if self.unreadable:
            sentences.append(f"Of those, {self.unreadable:,} closed as unreadable.")
        if settled < total:
            needed = f"{count(self.reads_needed, 'more read')} and {count(self.adjudications_needed, 'adjudication')}"
            sentences.append(f"The rest should take about {needed}.")
        if self.no_image:
            sentences.append(
                f"For lack of an image, nobody's queue holds {count(self.no_image, 'open case')}."
            )
        if self.unassigned:
            sentences.append(f"Nobody can be asked for {count(self.unassigned, 'open case')}.")
        return " ".join(sentences)

    @property
    def warnings(self) -> list[str]:
        """The readers whom the lead should look at."""
        return list(filter(None, (member.trust.warning(member.reader.name) for member in self.members)))


def overview(project: Project) -> Overview:
    project.need_lead()
    upkeep.catch_up(project)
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
                state.team.trust_in(reader),
                state.alone,
            )
            for reader in listed
        ]
        unseen = cases.without_image(tx)
        sample = [route.case for route in open_[:: len(open_) // SAMPLE + 1]]
        each, stuck = _forecast(Ledger(state, sample)) if sample else (0, 0)
        return Overview(
            actions=actions,
            members=members,
            unassigned=sum(route.reader is None and route.case not in unseen for route in open_)
            if listed
            else 0,
            limited=bool(state.settings.get("eligibility")),
            further_reads=derived.spending(tx)[0],
            reads_needed=round(each * len(open_)),
            adjudications_needed=round(stuck * len(open_)) + actions[Action.ADJUDICATE],
            no_image=sum(route.case in unseen for route in open_),
            unreadable=derived.count_unanswered(tx),
            changes=changes.load(tx),
        )


def _forecast(ledger: Ledger) -> tuple[float, float]:
    """Reads and adjudications for each open case."""
    state, assessment = ledger.state, assess(ledger)
    if state.alone:
        return 1, 0
    # Readers who are not yet proven soon will be, so the forecast takes them for that.
    policy, votes = replace(state.policy, trusted=None), ledger.heeded_votes
    reads, stuck = workload.forecast(
        policy, ledger.opinions.model, ledger.opinions.flagged, votes, assessment.worth
    )
    if state.project.task.routing is Routing.GREEDY:
        reads = assessment.allowed.sum(axis=1)
    reads = np.where(
        ledger.audit, np.maximum(state.reads_to_agree - assessment.reads, 1), np.maximum(reads, 1)
    )
    return float(reads.mean()), float(stuck.mean())
