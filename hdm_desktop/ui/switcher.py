"""Who is reading."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QInputDialog

from hdm_desktop.domain.words import fold
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import opening, team
from hdm_desktop.workflow.project import Project, login

SOMEONE_ELSE = "Someone else\N{HORIZONTAL ELLIPSIS}"
ALLOW = "Allow switching readers on this computer"


class ReaderSwitcher(QComboBox):
    """Lists the team where the project allows switching; otherwise only the person logged in."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setAccessibleName("Reading as")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(11)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.view().setMinimumWidth(290)
        self._session, self._names, self._allowed = session, [session.project.actor], False
        self.activated.connect(self._choose)
        session.changed.connect(self._refresh)
        self._refresh()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # a stray scroll must never change who signs

    def _refresh(self) -> None:
        def query(project: Project) -> tuple[bool, list[str]]:
            return opening.options(project).switching, [reader.name for reader in team.members(project)]

        self._session.fetch("switcher", query, lambda found: self._show(*found))

    def _show(self, allowed: bool, members: list[str]) -> None:
        actor = self._session.project.actor
        fixed = self._session.project.package_of or self._session.project.shared
        home = actor if fixed else login()
        self.setEnabled(not fixed)
        if not allowed and fold(actor) != fold(home):
            self._session.act_as(home)
            return
        names = list({fold(name): name for name in (home, *(members if allowed else ()), actor)}.values())
        if (names, allowed) != (self._names, self._allowed) or not self.count():
            self._names, self._allowed = names, allowed
            self.clear()
            self.addItems([*names, SOMEONE_ELSE if allowed else ALLOW])
        self.setCurrentIndex(names.index(actor))

    def _choose(self, at: int) -> None:
        self.setCurrentIndex(self._names.index(self._session.project.actor))
        if at < len(self._names):
            self._session.act_as(self._names[at])
        elif not self._allowed:
            self._session.save(lambda project: opening.set_options(project, switching=True))
        elif name := QInputDialog.getText(self, "Reading as", "Your name")[0].strip():
            self._session.act_as(name)
            self._session.save(lambda project: team.add_readers(project, [name]))
