"""A reader's worklist."""

from hdm_desktop.domain.worklist import Listing, Query
from hdm_desktop.store import worklist
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State


def list_cases(project: Project, query: Query | None = None) -> Listing:
    """By default the actor's queue: their starter set, audit cases in the order drawn, then their own by name."""
    with project.reading() as tx:
        state = State(project, tx)
        me, settings = state.me, state.settings
        room = None if me is None else 0 if me.retired else state.room_today(me)
        viewer = worklist.Viewer(
            me.key if me else 0, bool(settings.get("blind_first")), bool(settings.get("eligibility")), room
        )
        return worklist.load(tx, viewer, query or Query())
