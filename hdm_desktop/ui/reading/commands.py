"""The commands of the reading page."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QInputDialog

from hdm_desktop.domain.records import Reader
from hdm_desktop.ui import pacs_dialog, preferences
from hdm_desktop.ui.command import Command, Needs, Where
from hdm_desktop.ui.export_dialog import ExportDialog
from hdm_desktop.ui.reading.page import ReadingPage
from hdm_desktop.ui.reading.viewer import TOOLS, Viewer
from hdm_desktop.workflow import guiding, team

if TYPE_CHECKING:
    from hdm_desktop.ui.window import Window

# A label keeps its key wherever the advice puts it, so that hands can learn them.
LABEL_KEYS = (*"1234567890QWERTY", *[""] * 14)


def _command(
    menu: str, id_: str, title: str, run: Callable[[ReadingPage], object], *keys: str, **how: Any
) -> Command:
    return Command(
        id_,
        menu,
        title,
        lambda win: run(win.go(ReadingPage)),
        Needs.READING,
        tuple(filter(None, keys)),
        **how,
    )


_case, _view = partial(_command, "Case"), partial(_command, "View")


def _tick(at: int, page: ReadingPage) -> None:
    for row in (
        list(page.panel.form.rows.values())[at : at + 1] if page.view and not page.signer.saving else ()
    ):
        row.tick.click()


def _argue(page: ReadingPage) -> None:
    if page.view and page.view.advice:
        for label in guiding.labels_to_argue(page.view.advice):
            page.panel.form.rows[label].expander.click()


def _give(page: ReadingPage) -> None:
    key, nobody = page.key, "Whoever the program chooses"

    def ask(members: list[Reader]) -> None:
        names = [*(reader.name for reader in members), nobody]
        name, chosen = QInputDialog.getItem(page, "Give this case to", "Reader", names, editable=False)
        if chosen and key:
            page.session.save(lambda project: team.reassign(project, [key], None if name == nobody else name))

    page.session.fetch("members", team.members, ask)


def _signed_case(page: ReadingPage) -> str:
    """The open case if the actor has signed it. Else the one signed last, which is brought back on screen."""
    if page.view and page.view.own:
        return page.view.name
    page.amend()
    if page.signer.last is None:
        page.session.said.emit("Sign the case first.", [])
        return ""
    return page.signer.last.name


def _export(page: ReadingPage) -> None:
    if name := _signed_case(page):
        ExportDialog(page, page.session, name).open()


def _send(page: ReadingPage) -> None:
    if name := _signed_case(page):
        pacs_dialog.send_read(page, page.session, name)


def _tool(name: str, page: ReadingPage) -> None:
    getattr(page.viewer, name)()


def _privacy(window: "Window") -> None:
    preferences.save("private", window.commands["private"].isChecked())
    for viewer in window.findChildren(Viewer):
        viewer.refresh_text()


COMMANDS = (
    _case("sign", "Sign and next", lambda page: page.panel.sign_answer(), "Return", "Enter"),
    _case("unsure", "Sign as unsure", lambda page: page.panel.unsure.click(), "Ctrl+U"),
    _case("unreadable", "Sign as unreadable", lambda page: page.panel.unreadable.click(), "Ctrl+Shift+U"),
    _case("pass", "Pass on", lambda page: page.signer.pass_on(), "Ctrl+P"),
    _case("give", "Give to a reader...", _give, where=Where.LED),
    _case("export_case", "Export my read...", _export, "Ctrl+Shift+E"),
    _case("send", "Send my read to a PACS...", _send),
    _case("argue", "Show or hide the arguments", _argue, "A", new_group=True),
    _case("side", "Side of the last finding ticked", lambda page: page.panel.form.next_side(), "S"),
    _case("other", "Other finding", lambda page: page.panel.form.other.setFocus(), "G"),
    _case("note", "Note", lambda page: page.panel.form.note.setFocus(), "J"),
    _case("remove_box", "Remove the last box", lambda page: page.panel.form.remove_last_box(), "Del"),
    _case("undo", "Undo", lambda page: page.panel.form.undo(), "Ctrl+Z"),
    _case("redo", "Redo", lambda page: page.panel.form.undo(-1), "Ctrl+Shift+Z", "Ctrl+Y"),
    _case("next", "Next case", lambda page: page.step(1), "PgDown", "N", new_group=True, repeats=True),
    _case("previous", "Previous case", lambda page: page.step(-1), "PgUp", "B", repeats=True),
    _case("amend", "Back to the case signed last", ReadingPage.amend, "Backspace"),
    _case("search", "Search cases", lambda page: page.worklist.search.setFocus(), "Ctrl+F"),
    *(_view(name, title, partial(_tool, name), *keys) for name, (title, keys) in TOOLS.items()),
    _view("next_other", "Next image to compare with", lambda page: page.viewer.next_other(), "D"),
    _view(
        "zoom_in",
        "Zoom in",
        lambda page: page.viewer.canvas.zoom(1.25),
        "+",
        "=",
        new_group=True,
        repeats=True,
    ),
    _view("zoom_out", "Zoom out", lambda page: page.viewer.canvas.zoom(0.8), "-", repeats=True),
    _view("next_frame", "Next frame", lambda page: page.viewer.active.step(1), ".", repeats=True),
    _view("previous_frame", "Previous frame", lambda page: page.viewer.active.step(-1), ",", repeats=True),
    _view(
        "overlays",
        "Show or hide the file's overlays",
        lambda p: p.viewer.canvas.change(overlays=not p.viewer.canvas.look.overlays),
        "V",
    ),
    Command(
        "private",
        "View",
        "Hide patients' names, ids and dates",
        _privacy,
        Needs.NOTHING,
        ("Ctrl+H",),
        True,
        True,
    ),
    *(
        _command(
            "",
            f"pan_{key}",
            f"Pan {key.lower()}",
            partial(lambda by, page: page.viewer.canvas.pan(*by), by),
            f"Shift+{key}",
            repeats=True,
        )
        for key, by in {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}.items()
    ),
    *(
        _command("", f"label_{at}", f"Tick label {at + 1}", partial(_tick, at), key)
        for at, key in enumerate(LABEL_KEYS)
    ),
)
