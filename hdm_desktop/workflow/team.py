"""Who is on the team, on what terms, and who gets which case."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Reader
from hdm_desktop.domain.task import Routing
from hdm_desktop.domain.words import fold
from hdm_desktop.store import accounts, cases, derived, pairs, pending, readers, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import upkeep
from hdm_desktop.workflow.assessing import assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project, reader_name
from hdm_desktop.workflow.state import State

STARTERS_A_LABEL, FEWEST_STARTERS, MOST_STARTERS = 2, 12, 30


def members(project: Project) -> list[Reader]:
    with project.reading() as tx:
        return [reader for reader in readers.everyone(tx) if reader.active]


def add_readers(project: Project, names: Iterable[str], simulated: bool = False) -> None:
    """Those who are new are routed to at once, and start with a short unaided set of reference cases."""
    with project.writing() as tx, upkeep.staffing(project, tx):
        added = enrol(tx, [reader_name(name) for name in names], simulated)
        new = [reader.key for reader in added.values() if not (reader.active or reader.retired)]
        pairs.add(
            tx, "starters", [(case, key) for case in _starter_set(Ledger(State(project, tx))) for key in new]
        )
        settings.record(tx, project.actor, "add readers", names=list(added))


def change_reader(project: Project, current_name: str, **changes: Any) -> None:
    """Change any of name, retired, available, cost, capacity and rating. A retired reader's reads stay."""
    with project.writing() as tx, upkeep.staffing(project, tx):
        old = find(tx, current_name)
        new = replace(old, **changes)
        new = replace(new, name=reader_name(new.name), active=not new.retired)
        if any(fold(other.name) == fold(new.name) and other.key != old.key for other in readers.everyone(tx)):
            raise HdmError(f'Another reader is called "{new.name}".')
        if not 0 < new.cost < math.inf:
            raise HdmError("The cost of a read is a number above 0.")
        if new.capacity is not None and new.capacity < 1:
            raise HdmError("A daily capacity is at least 1. Mark someone who reads nothing as away.")
        if new.rating is not None and not 0 <= new.rating <= 1:
            raise HdmError("A self-rating is an accuracy from 0 to 1.")
        if project.shared and new.retired and fold(old.name) == fold(project.actor):
            raise HdmError("Only another lead can retire you.")
        readers.change(tx, old.key, **vars(new))
        settings.record(tx, project.actor, "change reader", reader=old.name, **changes)


def reassign(project: Project, keys: Sequence[int], name: str | None) -> None:
    """Give cases to one reader, or with None back to the program to route."""
    with project.writing() as tx, upkeep.changing(project, tx, keys) as after:
        state = after.state
        reader = find(tx, name) if name else None
        if reader:
            for key in keys:
                pairs.clear(tx, "passes", case=key, reader=reader.key)
            ledger = Ledger(state, keys)
            allowed = assess(ledger).allowed[:, state.reader_rows([reader.key])[0]] & reader.available
            if not allowed.all():
                case = ledger.cases[allowed.argmin()].name
                raise HdmError(
                    f"{reader.name} cannot be asked for {case}: away, retired, not eligible or has read it."
                )
        cases.pin(tx, dict.fromkeys(keys, reader.key if reader else None))
        settings.record(tx, project.actor, "reassign", cases=len(keys), reader=reader and reader.name)


def pass_on(project: Project, key: int) -> None:
    """Take a case out of the actor's queue without reading it."""
    with project.adding() as tx:
        me = known_actor(project, tx)
        pairs.add(tx, "passes", [(key, me.key)])
        derived.take_out_of_queue(tx, key, me.key)
        pending.add(tx, key)  # choosing its next reader takes a view of its reads, which only a lead has
        settings.record(tx, me.name, "pass on", case=cases.load(tx, [key])[0].id)
    if project.lead:
        upkeep.catch_up(project)


def enrol(tx: Tx, names: Iterable[str], simulated: bool = False) -> dict[str, Reader]:
    """Put readers on the team, and return them as they were. Routes are the caller's to renew."""
    found = readers.ensure(tx, names, simulated)
    for reader in found.values():
        if not (reader.active or reader.retired):
            readers.change(tx, reader.key, active=True)
    return found


def known_actor(project: Project, tx: Tx) -> Reader:
    """The actor as a reader. Merely looking at cases does not put them on the team."""
    return readers.ensure(tx, [project.actor])[project.actor]


def join(project: Project, tx: Tx) -> Reader:
    """The actor as a member of the team, which they become with their first read."""
    me = known_actor(project, tx)
    if project.package_of and fold(me.name) != fold(project.package_of):
        raise HdmError(f"This work package is {project.package_of}'s, and only they can sign in it.")
    if project.shared and (accounts.signed_in(tx), me.key) not in [a[:2] for a in accounts.everyone(tx)]:
        raise HdmError("On a server, everyone signs as themselves.")
    if me.retired:
        raise HdmError(
            f"{me.name} is retired from this project. A lead can bring them back on the Team page."
        )
    if not me.active:
        alone = State(project, tx).alone
        enrol(tx, [me.name])
        # Only the second reader changes what past reads mean. A later one gets a queue at the next rerouting.
        if alone or project.task.routing is not Routing.DEFAULT:
            pending.add(tx, None, me.key)
    return me


def find(tx: Tx, name: str) -> Reader:
    for reader in readers.everyone(tx):
        if fold(reader.name) == fold(name):
            return reader
    raise HdmError(f'This project has no reader "{name}".')


def _starter_set(ledger: Ledger) -> list[int]:
    """Cases with a reference and an image, taken in turn from each label and from those with no finding."""
    usable = (ledger.truth >= 0).all(axis=1) & np.array([case.has_image for case in ledger.cases], bool)
    order = np.argsort([case.draw for case in ledger.cases], kind="stable").astype(int)
    present = ledger.references == 1
    groups = [
        order[(usable & column)[order]][:MOST_STARTERS].tolist()
        for column in (*present.T, ~present.any(axis=1))
    ]
    rows = dict.fromkeys(row for row in chain.from_iterable(zip_longest(*groups)) if row is not None)
    size = min(max(STARTERS_A_LABEL * present.shape[1], FEWEST_STARTERS), MOST_STARTERS)
    return [ledger.cases[row].key for row in list(rows)[:size]]
