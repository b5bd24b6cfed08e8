"""A case's images: the tools above them, and a second pane for its other views and the patient's priors."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QMenu, QPushButton, QWidget

from hdm_desktop.domain.errors import explain
from hdm_desktop.domain.records import Box, ImageFile
from hdm_desktop.imaging import presets
from hdm_desktop.imaging.picture import Picture
from hdm_desktop.ui import theme
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Job, Lane
from hdm_desktop.ui.reading.canvas import Canvas
from hdm_desktop.ui.reading.marks import Tool
from hdm_desktop.ui.reading.pane import Pane, day
from hdm_desktop.ui.reading.stopwatch import Stopwatch
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import rendering

# Each tool's title and default keys. Its name is also its icon's, and that of the method that does it.
TOOLS = {
    "next_preset": ("Next window preset", ("P",)),
    "invert": ("Invert", ("I",)),
    "fit": ("Fit", ("F",)),
    "actual_size": ("Actual pixels (1:1)", ("Z",)),
    "flip": ("Flip left to right", ("H",)),
    "rotate": ("Rotate clockwise", ("O",)),
    "ruler": ("Ruler", ("M",)),
    "ratio": ("Cardiothoracic ratio", ("K",)),
    "box": ("Box the last finding ticked", ("X",)),
    "reset": ("Reset the view", ("Home", "Esc")),
    "compare": ("Compare side by side", ("C",)),
}


class Viewer(QWidget):
    """The case's scored image is always on the left. Tools work on the pane that was clicked last."""

    arrived = Signal()
    changed = Signal()  # what is on screen, or has failed
    box_drawn = Signal(object)  # a Box whose label is still to be given

    def __init__(self, session: Session, boxes: bool = True) -> None:
        super().__init__()
        self.main, self.second = Pane(session), Pane(session)
        self.active, self._case = self.main, ("", tuple[ImageFile, ...]())
        self._others: list[tuple[str, ImageFile]] = []
        self._comparing = False
        self._jobs = session.jobs
        self._topic = f"views {id(self)}"
        self._trying_views = False
        self._exposed = False
        self.failure = ""  # why one of the case's own images or frames cannot be shown
        self.in_view = Stopwatch()
        self.buttons: dict[str, QPushButton] = {}
        for name, (title, _) in TOOLS.items():
            self.buttons[name] = button = w.named(w.button("", getattr(self, name)), title, "tool")
            button.setIcon(theme.icon(name))
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            w.explain(button, title)
        self._presets = QMenu(self)
        self._presets.aboutToShow.connect(self._list_presets)
        self.buttons["next_preset"].setMenu(self._presets)
        self.other = w.named(QComboBox(), "The image to compare with", "tight")
        self.other.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.other.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.other.activated.connect(lambda _: self._show_second(True))
        *tools, compare = self.buttons.values()
        bar = w.frame(w.row(*tools, w.STRETCH, self.other, compare, margin=3, spacing=1), "bar")
        self.setLayout(w.column(bar, (w.row((self.main, 1), (self.second, 1), spacing=2), 1), spacing=0))
        self.buttons["box"].setVisible(boxes)
        self.main.arrived.connect(self.arrived)
        for pane in (self.main, self.second):
            pane.canvas.pressed.connect(partial(setattr, self, "active", pane))
            pane.marks.box_drawn.connect(partial(self._box_drawn, pane))
            pane.failed.connect(self._fail)
            pane.arrived.connect(self._update)
            pane.canvas.first_painted.connect(self._update, Qt.ConnectionType.QueuedConnection)
        self.clear()

    @property
    def canvas(self) -> Canvas:
        return self.active.canvas

    @property
    def painted(self) -> bool:
        """Whether the case is on screen as far as it can be: its images, or the reason why not."""
        second_due = not self.second.isHidden() and self.second.image in self._case[1]
        return self.main.painted and not self._trying_views and (self.second.painted or not second_due)

    @property
    def lacking(self) -> bool:
        """Whether the case has no image, or one that cannot be shown."""
        name, images = self._case
        return bool(self.failure) or (bool(name) and not images)

    @property
    def ready(self) -> bool:
        """Whether the case's images are really on screen."""
        return self.painted and not self.lacking

    @property
    def seconds_shown(self) -> float:
        return self.in_view.seconds if self.main.canvas.levels else 0.0

    def showEvent(self, event: QShowEvent) -> None:
        self._exposed = True
        self._update()

    def hideEvent(self, event: QHideEvent) -> None:
        """Also sent when the window is minimised."""
        self._exposed = False
        self.in_view.run(False)

    def clear(self, message: str = "") -> None:
        self._case, self._others, self.active = ("", ()), [], self.main
        self._start_afresh()
        self.main.clear(message)
        self.second.clear()
        self.second.hide()
        self.show_boxes(())
        self._list_others()
        self._update()

    def show_case(
        self,
        name: str,
        images: Sequence[ImageFile],
        priors: Sequence[ImageFile] = (),
        levels: Sequence[Picture] = (),
    ) -> None:
        fresh = self._case != (name, tuple(images))
        if fresh:
            self._case = name, tuple(images)
            self._start_afresh()
            self.main.show_image(name, images[0] if images else None, levels)
        others = [("Same study", image) for image in images[1:]] + [
            ("Other study", image) for image in priors
        ]
        if others != self._others or not others:
            self._others = others
            self._list_others()
            # A study's other views are part of the case, so they show unasked.
            self._show_second(self._comparing or len(images) > 1)
        if fresh:
            self._try_views()

    def reload(self) -> None:
        """Open the case's files again."""
        name, images = self._case
        self._start_afresh()
        self.main.show_image(name, images[0] if images else None)
        self.second.clear()
        self._show_second(not self.second.isHidden())
        self._try_views()

    def show_boxes(self, boxes: Sequence[Box]) -> None:
        for pane in (self.main, self.second):
            pane.show_boxes(boxes)

    def refresh_text(self) -> None:
        self._list_others()
        for pane in (self.main, self.second):
            pane.describe()

    def next_preset(self) -> None:
        if self.canvas.levels:
            vois = [voi for _, voi in presets.for_picture(self.canvas.levels[-1])]
            now = self.canvas.look.voi or vois[0]
            self.canvas.change(voi=vois[(vois.index(now) + 1) % len(vois) if now in vois else 0])

    def invert(self) -> None:
        self.canvas.change(negative=not self.canvas.look.negative)

    def fit(self) -> None:
        self.canvas.fit()

    def actual_size(self) -> None:
        self.canvas.zoom(1 / self.canvas.magnification)

    def flip(self) -> None:
        self.canvas.flip()

    def rotate(self) -> None:
        self.canvas.change(turns=(self.canvas.look.turns + 1) % 4)

    def ruler(self) -> None:
        self.active.marks.use(Tool.RULER)

    def ratio(self) -> None:
        self.active.marks.use(Tool.HEART)

    def box(self) -> None:
        self.active.marks.use(Tool.BOX)

    def reset(self) -> None:
        self.active.marks.clear()
        self.canvas.show_heat(None)
        self.canvas.reset()
        self.canvas.setFocus()

    def compare(self) -> None:
        self._comparing = self.second.isHidden()
        self._show_second(self._comparing)

    def next_other(self) -> None:
        if self._others:
            self.other.setCurrentIndex(
                (self.other.currentIndex() + self.second.isVisible()) % len(self._others)
            )
            self._show_second(True)

    def _show_second(self, wanted: bool) -> None:
        self.second.setVisible(wanted and bool(self._others))
        if self.second.isHidden():
            self.active = self.main
        elif (chosen := self._others[self.other.currentIndex()])[1] != self.second.image:
            self.second.show_image(*chosen)
        self._update()

    def _start_afresh(self) -> None:
        self._jobs.cancel(self._topic)
        self._trying_views = False
        self.failure = ""
        self.in_view = Stopwatch()

    def _try_views(self) -> None:
        """A study's views do not all fit on screen, and one that is lost must not pass unnoticed."""
        views = self._case[1][1:]

        def work(job: Job) -> None:
            for image in views:
                job.check()
                try:
                    rendering.for_screen(image, 0)
                except Exception as error:
                    job.tell(self._fail, image, 0, error)

        def done(_: None) -> None:
            self._trying_views = False
            self._update()

        self._trying_views = bool(views)
        if views:
            self._jobs.run(Lane.PIXELS, work, done, topic=self._topic)
        self._update()

    def _fail(self, image: ImageFile, frame: int, error: Exception) -> None:
        images = self._case[1]
        if image not in images:  # a prior belongs to another case
            return
        what = f"view {images.index(image) + 1} of {len(images)}" if len(images) > 1 else "its file"
        if frame:
            what = f"frame {frame + 1} of {what}"
        self.failure = f"{what.capitalize()}: {explain(error)}."

    def _update(self) -> None:
        self.in_view.run(self._exposed and self.painted)
        self.changed.emit()

    def _list_others(self) -> None:
        chosen = self.other.currentIndex()
        self.other.clear()
        self.other.addItems(
            [
                " ".join(filter(None, (f"{n}.", kind, day(i), i.view)))
                for n, (kind, i) in enumerate(self._others, 1)
            ]
        )
        self.other.setCurrentIndex(chosen if 0 <= chosen < len(self._others) else 0)
        self.other.setVisible(bool(self._others))
        self.buttons["compare"].setEnabled(bool(self._others))

    def _list_presets(self) -> None:
        self._presets.clear()
        for name, voi in presets.for_picture(self.canvas.levels[-1]) if self.canvas.levels else ():
            self._presets.addAction(w.literal(name), partial(self.canvas.change, voi=voi))

    def _box_drawn(self, pane: Pane, shape: QRectF) -> None:
        if pane.image in self._case[1] and pane.image:  # a prior belongs to another case
            self.box_drawn.emit(
                Box(
                    "",
                    pane.image.sha256,
                    pane.frame,
                    *(round(v, 1) for v in (shape.x(), shape.y(), shape.width(), shape.height())),
                )
            )
