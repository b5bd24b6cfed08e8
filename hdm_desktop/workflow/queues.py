"""A reader's worklist, and claiming a case from it."""

from dataclasses import dataclass

from hdm_desktop.domain.worklist import Listing, Query
from hdm_desktop.store import leases, worklist
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

LEASE_SECONDS = 300


@dataclass(frozen=True)
class Claim:
    """Whether a case is the actor's to read now and, if a colleague has it open, who."""

    granted: bool
    holder: str = ""


def list_cases(project: Project, query: Query | None = None) -> Listing:
    """By default the actor's queue: their starter set, audit cases in the order drawn, then their own by name."""
    with project.reading() as tx:
        state = State(project, tx)
        me, settings = state.me, state.settings
        room = None if me is None else 0 if me.retired else state.room_today(me)
        alone = bool(me and me.active and state.alone)
        viewer = worklist.Viewer(
            me.key if me else 0,
            bool(settings.get("blind_first")),
            bool(settings.get("eligibility")),
            room,
            alone,
        )
        return worklist.load(tx, viewer, query or Query(), worklist.count_cases(tx, project.cache))


def claim(project: Project, key: int | None) -> Claim:
    """On a server, keep this case out of colleagues' queues for a while, and give up any other. Call again to renew."""
    if not project.shared:
        return Claim(True)
    with project.adding() as tx:
        state = State(project, tx)
        holder = str(me := state.me.key if state.me else 0)
        # Taken before looking, so that a colleague who is signing it has either finished or still holds it.
        taken = leases.take(tx, "read", holder, [key] if key else [], LEASE_SECONDS)
        always, waiting = worklist.need(tx, key, me) if key else (True, False)
        leases.release(tx, "read", holder, keeping=taken if waiting and not always else ())
        if always or taken:
            return Claim(always or waiting)
        other = leases.holders(tx, "read", holder).get(key or 0)
        return Claim(False, next((reader.name for reader in state.readers if str(reader.key) == other), ""))
