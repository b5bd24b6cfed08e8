"""An open project: the bar at the top, and the pages under it."""

from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.pages.adjudication import AdjudicationPage
from hdm_desktop.ui.pages.calibration import CalibrationPage
from hdm_desktop.ui.pages.evaluation import EvaluationPage
from hdm_desktop.ui.pages.models import ModelsPage
from hdm_desktop.ui.pages.readers import ReadersPage
from hdm_desktop.ui.pages.team import TeamPage
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.ui.session import Session
from hdm_desktop.ui.switcher import ReaderSwitcher

P = TypeVar("P", bound=Page)
PAGES: dict[type[Page], str] = {
    ReadingPage: "Read",
    AdjudicationPage: "Adjudicate",
    TeamPage: "Team",
    ReadersPage: "Readers",
    CalibrationPage: "Calibration",
    EvaluationPage: "Evaluate",
    ModelsPage: "Models",
}
FOR_READERS = (ReadingPage, ReadersPage)  # on a server, the others are a lead's


class Workspace(QWidget):
    """A page is built when it is first shown."""

    def __init__(self, session: Session, first: type[Page] = ReadingPage) -> None:
        super().__init__()
        self.session, self._stack = session, QStackedWidget()
        self.tabs = w.named(QTabBar(drawBase=False, expanding=False, usesScrollButtons=False), "Pages")
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for kind, title in PAGES.items():
            self.tabs.setTabVisible(self.tabs.addTab(title), session.project.lead or kind in FOR_READERS)
        self.switcher, name = (
            ReaderSwitcher(session),
            w.text(session.project.task.name, "heading", wrap=False),
        )
        name.setMaximumWidth(220)
        badge = [
            w.column(w.STRETCH, w.text("Synthetic images and team", "badge", False), w.STRETCH)
        ] * session.project.synthetic
        bar = w.row(
            name,
            self.tabs,
            w.STRETCH,
            *badge,
            w.text("Reading as", "muted", False),
            self.switcher,
            spacing=14,
        )
        bar.setContentsMargins(14, 0, 12, 0)
        self.setLayout(w.column(w.frame(bar, "bar"), (self._stack, 1), spacing=0))
        self.tabs.currentChanged.connect(lambda at: self.go(list(PAGES)[at]))
        session.review_wanted.connect(lambda title, cases: self.go(AdjudicationPage).review(title, cases))
        self.go(first if session.project.lead else ReadingPage)

    @property
    def page(self) -> Page:
        page = self._stack.currentWidget()
        assert isinstance(page, Page)
        return page

    def go(self, kind: type[P]) -> P:
        page = self.findChild(kind)
        if page is None:
            self._stack.addWidget(page := kind(self.session))
        self._stack.setCurrentWidget(page)
        self.tabs.setCurrentIndex(list(PAGES).index(kind))
        return page
