"""The dark reading room."""

from functools import cache
from string import Template

from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from hdm_desktop.resources import RESOURCES

GROUND, PANEL, RAISED, LINE, CHOSEN = "#0d1116", "#141a21", "#1d2630", "#2b3642", "#1f4058"
TEXT, MUTED, FAINT = "#dbe3eb", "#9aa8b6", "#6f7d8b"
ACCENT, AMBER, GREEN = "#58b6e8", "#e8b45a", "#6cc79a"


@cache
def icon(name: str) -> QIcon:
    return QIcon(str(RESOURCES / "icons" / f"{name}.svg"))


def apply(app: QApplication) -> None:
    app.setStyle("Fusion")
    palette, role = QPalette(QColor(RAISED), QColor(GROUND)), QPalette.ColorRole
    for part, colour in {
        role.Base: PANEL,
        role.Text: TEXT,
        role.PlaceholderText: FAINT,
        role.Highlight: CHOSEN,
    }.items():
        palette.setColor(part, QColor(colour))
    app.setPalette(palette)
    colours = {name.lower(): value for name, value in globals().items() if name.isupper()}
    sheet = Template((RESOURCES / "theme.qss").read_text("utf-8"))
    app.setStyleSheet(sheet.substitute(colours, icons=(RESOURCES / "icons").as_posix()))
    app.setWindowIcon(icon("hdm"))
