"""The frame: menus, status bar, and which project is open."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QMainWindow, QProgressBar, QSizePolicy, QWidget

from hdm_desktop.domain.damage import Damaged
from hdm_desktop.domain.errors import SignInNeeded
from hdm_desktop.domain.progress import Progress
from hdm_desktop.domain.task import Task
from hdm_desktop.hooks import registry
from hdm_desktop.ui import care, preferences, server, transfers, welcome
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.command import Needs, Where
from hdm_desktop.ui.commands import COMMANDS
from hdm_desktop.ui.jobs import Jobs, Lane
from hdm_desktop.ui.notice import Notice
from hdm_desktop.ui.page import Page
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.ui.session import Session, Unsaved
from hdm_desktop.ui.workspace import P, Workspace
from hdm_desktop.workflow import demo, keeping, modelling, opening
from hdm_desktop.workflow.project import Project


class Window(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("HDM Desktop")
        self.setAcceptDrops(True)
        self.resize((self.screen().availableSize() - QSize(2, 26)).boundedTo(QSize(1600, 980)))
        self.workspace: Workspace | None = None
        self._unsaved: dict[str, Unsaved] = {}  # by project, so that they outlive opening it afresh
        self._warned_of: Unsaved = {}
        self.notice, self.jobs, self.worker = Notice(self), Jobs(self), modelling.Worker()
        self.jobs.failed.connect(self.notice.fail)
        self.commands = self._make_menus()
        self.bind_keys()
        self._content: QWidget = welcome.Welcome(
            lambda name: self.commands[name].trigger(), self.open_project
        )
        self._layout = w.column((self._content, 1))
        self.setCentralWidget(w.frame(self._layout))
        self.remark, self._step = w.text("", "muted", wrap=False), w.text("", "muted", wrap=False)
        self.remark.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._bar = w.named(QProgressBar(textVisible=False), "Progress")
        self._bar.setMaximumWidth(180)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().addWidget(w.frame(w.row((self.remark, 1), self._step, self._bar, margin=3)), 1)
        self._show_progress("", 0, 0)
        self._enable_commands()

    @property
    def session(self) -> Session:
        assert self.workspace, "the command needs a project"
        return self.workspace.session

    def go(self, kind: type[P]) -> P:
        assert self.workspace, "the command needs a project"
        return self.workspace.go(kind)

    def open_project(self, folder: Path, message: str = "") -> None:
        def greet() -> None:
            if message:
                self.notice.say("", [message])
            self.session.keep_up_soon()

        def failed(error: Exception) -> None:
            if isinstance(error, SignInNeeded):
                server.sign_in(self, folder)
            else:
                self._not_opened(error)

        self._open(lambda: opening.open_project(folder), greet, failed=failed)

    def in_a_project(self, then: Callable[[], None]) -> None:
        """The open one, or else the personal project."""
        if self.workspace:
            then()
        else:
            self._open(opening.personal_project, then)

    def create_project(self, folder: Path, task: Task) -> None:
        self._open(lambda: opening.create(folder, task))

    def open_path(self, path: Path) -> None:
        """A project opens as itself. Other folders and files are added to the personal project."""
        if opening.is_project(path):
            self.open_project(path)
        else:
            self._open(opening.personal_project, lambda: self._read([path]))

    def open_demo(self, folder: Path, recipe: demo.Recipe | None = None) -> None:
        def work(project: Project, progress: Progress) -> list[int]:
            demo.fill(project, self.worker, progress, recipe)
            return demo.showpiece(project)

        def show(keys: list[int]) -> None:
            page = self.workspace and self.workspace.page
            if keys and isinstance(page, ReadingPage) and page.untouched:
                page.open_case(keys[0])

        def fill() -> None:
            self.session.perform("Preparing the demo", work, show, Lane.MODEL)

        self._open(lambda: demo.open_demo(folder), fill)

    def reopen(self, change: Callable[[], Project]) -> None:
        """Make a change after which the project must be opened afresh, and stay on this page."""
        self._open(change, page=type(self.workspace.page) if self.workspace else ReadingPage)

    def restore(self, folder: Path, backup: Path | None = None) -> None:
        told: list[str] = []
        current = self.session.project if self.workspace else None

        def load() -> Project:
            if current:
                current.close()  # Windows replaces no file that is open; it reconnects when next used
            told.append(keeping.restore(folder, backup))
            return opening.open_project(folder)

        self._open(load, lambda: self.notice.say("", told))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.notice.place()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if opening.is_project(paths[0]):
            self.open_project(paths[0])
        else:
            self.in_a_project(lambda: self._read(paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        unsaved = self._unsaved.get(self.session.project.id, {}) if self.workspace else {}
        if any(unsaved.values()) and unsaved != self._warned_of:
            self._warned_of = dict(unsaved)
            self.notice.say("", ["Some ticks could not be saved yet. Closing again discards them."])
            event.ignore()
            return
        self._close_project()
        self.jobs.close()

    def name_broken_plugins(self) -> None:
        def show(found: registry.Plugins) -> None:
            if found.broken:
                self.notice.say("Some plugins were skipped." * (len(found.broken) > 1), found.broken)

        self.jobs.run(Lane.LONG, lambda _: registry.plugins(), show)

    def _read(self, paths: list[Path]) -> None:
        transfers.import_images(self.session, paths, lambda keys: self.go(ReadingPage).open_first_of(keys))

    def _open(
        self,
        load: Callable[[], Project],
        then: Callable[[], None] | None = None,
        page: type[Page] = ReadingPage,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        def show(project: Project) -> None:
            self._close_project()
            self.worker = modelling.Worker()
            session = Session(project, self.worker, self._unsaved.setdefault(project.id, {}), self)
            session.jobs.failed.connect(self.notice.fail)
            session.said.connect(self.notice.say)
            session.remarked.connect(self.remark.setText)
            session.actor_changed.connect(self.remark.clear)  # it may tell of the last reader's answer
            session.progressed.connect(self._show_progress)
            session.task_wanted.connect(self._change_task)
            session.outdated.connect(lambda: self.reopen(lambda: opening.open_project(project.folder)))
            session.changed.connect(self._fetch_options)
            self._show(Workspace(session, page))
            self.setWindowTitle(f"{project.task.name} - HDM Desktop")
            preferences.remember(project.folder)
            self._fetch_options()
            (then or session.keep_up_soon)()
            if project.notices:
                self.notice.hold(" ".join(project.notices))

        self.jobs.run(Lane.LONG, lambda _: load(), show, failed or self._not_opened, "open")

    def _not_opened(self, error: Exception) -> None:
        self.notice.fail(error)
        if isinstance(error, Damaged):
            care.offer_restoring(self, error)

    def _change_task(self, task: Task) -> None:
        self.reopen(partial(opening.change_task, self.session.project, task))

    def _show(self, workspace: Workspace) -> None:
        self._layout.replaceWidget(self._content, workspace)
        self._content.hide()
        self._content.deleteLater()
        self._content = self.workspace = workspace
        workspace.tabs.currentChanged.connect(self._enable_commands)
        self.bind_keys()
        self.notice.dismiss()
        self.remark.clear()
        self._show_progress("", 0, 0)
        self._enable_commands()

    def _close_project(self) -> None:
        if self.workspace:
            self.session.jobs.cancel()
            self.worker.close()
            self.session.close()

    def bind_keys(self) -> None:
        for command in COMMANDS:
            self.commands[command.id].setShortcuts([QKeySequence(key) for key in command.keys])
        if self.workspace:
            self.session.keys = {command.id: command.keys for command in COMMANDS}
            self.session.keys_changed.emit()

    def _make_menus(self) -> dict[str, QAction]:
        menus = {
            name: self.menuBar().addMenu(name) for name in dict.fromkeys(c.menu for c in COMMANDS) if name
        }
        actions = {}
        for command in COMMANDS:
            if command.new_group:
                menus[command.menu].addSeparator()
            actions[command.id] = action = QAction(
                command.title.replace("...", "\N{HORIZONTAL ELLIPSIS}"), self
            )
            menus.get(command.menu, self).addAction(action)
            action.setCheckable(command.checkable)
            action.setAutoRepeat(command.repeats)
            action.triggered.connect(lambda _=False, run=command.run: run(self))
        actions["private"].setChecked(preferences.private())
        return actions

    def _enable_commands(self) -> None:
        page = self.workspace and self.workspace.page
        has = Needs.READING if isinstance(page, ReadingPage) else Needs.PROJECT if page else Needs.NOTHING
        lead, shared = (self.session.project.lead, self.session.project.shared) if page else (True, False)
        suits = {Where.ANY: True, Where.LED: lead, Where.LOCAL: not shared, Where.SHARED: shared}
        for command in COMMANDS:
            self.commands[command.id].setEnabled(command.needs <= has and suits[command.where])

    def _fetch_options(self) -> None:
        def show(options: opening.Options) -> None:
            for name, on in vars(options).items():
                self.commands[name].setChecked(on)

        self.session.fetch("options", opening.options, show)

    def _show_progress(self, what: str, done: int, total: int) -> None:
        self._step.setText(f"{what}: {done:,} of {total:,}" if total else what)
        self._bar.setRange(0, total)
        self._bar.setValue(done)
        self._bar.setVisible(bool(what))
