"""A case's images: loading them, choosing among them, and the text in the corners."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QTabBar, QWidget

from hdm_desktop.domain.errors import explain
from hdm_desktop.domain.records import ImageFile
from hdm_desktop.imaging.picture import Picture, Pixels
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.reading.canvas import Canvas
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import rendering

_Align = Qt.AlignmentFlag
HINT = "Drag: window    Middle drag: pan    Right drag: zoom"


class Viewer(QWidget):
    arrived = Signal()  # the pixels are on screen, or the reason why not

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._topic = session, f"pixels {id(self)}"
        self._images: Sequence[ImageFile] = ()
        self._name, self._frame, self.ready = "", 0, False
        self._heat = ""
        self.canvas, self.message = Canvas(), w.text("", "muted")
        self.message.setAlignment(_Align.AlignCenter)
        self._about, self._values = w.text("", "corner", wrap=False), w.text("", "corner", wrap=False)
        self._hint = w.text(HINT, "corner", wrap=False)
        self._views = w.named(QTabBar(drawBase=False, expanding=False), "Images of this case")
        corners = QGridLayout(self.canvas)
        corners.addWidget(self._about, 0, 0, _Align.AlignTop | _Align.AlignLeft)
        corners.addWidget(self.message, 1, 0, 1, 2)
        corners.addWidget(self._values, 2, 0, _Align.AlignBottom | _Align.AlignLeft)
        corners.addWidget(self._hint, 2, 1, _Align.AlignBottom | _Align.AlignRight)
        corners.setRowStretch(1, 1)
        for label in (self._about, self._values, self._hint, self.message):
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setLayout(w.column(self._views, self.canvas, spacing=0))
        self.canvas.drawn.connect(self._describe)
        self.canvas.frame_stepped.connect(self._step)
        self._views.tabBarClicked.connect(self._load_view)
        self.clear()

    def clear(self, message: str = "") -> None:
        self._session.jobs.cancel(self._topic)
        self._images, self._name, self.ready = (), "", False
        self._views.hide()
        self.message.setText(message)
        self.canvas.show_levels(())

    def show_case(self, name: str, images: Sequence[ImageFile]) -> None:
        if (name, images) == (self._name, self._images):
            return
        self.clear()
        self._name, self._images = name, images
        while self._views.count():
            self._views.removeTab(0)
        for number, image in enumerate(images, start=1):
            self._views.addTab(w.literal(f"{number}  {image.view or 'Image'}"))
        self._views.setVisible(len(images) > 1)
        if images:
            self._load_view(0)
        else:
            self._arrive((), "This case has no image yet. Import one whose file bears the case's name.")

    def show_heat(self, label: str, drops: Pixels | None) -> None:
        """A heat map belongs to the scored image, which is the first frame of the first."""
        scored = self._views.currentIndex() == 0 and self._frame == 0
        self._heat = f"Heat map: {label}"
        self.canvas.show_heat(drops if scored else None)
        self._describe()

    def _load_view(self, view: int) -> None:
        if view >= 0:
            self._views.setCurrentIndex(view)
            self._load(0, keep_view=False)

    def _step(self, by: int) -> None:
        if 0 <= self._frame + by < self.canvas.levels[0].frames:
            self._load(self._frame + by, keep_view=True)

    def _load(self, frame: int, keep_view: bool) -> None:
        image, self._frame = self._images[self._views.currentIndex()], frame
        self._session.jobs.run(
            Lane.PIXELS,
            lambda _: rendering.for_screen(image, frame),
            lambda levels: self._arrive(levels, keep_view=keep_view),
            lambda error: self._arrive((), f"This image cannot be shown: {explain(error)}.\n{image.path}"),
            self._topic,
        )

    def _arrive(self, levels: Sequence[Picture], message: str = "", keep_view: bool = False) -> None:
        self.message.setText(message)
        self.canvas.show_levels(levels, keep_view)
        self.ready = True
        self.arrived.emit()

    def _describe(self) -> None:
        about, values = [self._name], ""
        if levels := self.canvas.levels:
            image, window = self._images[self._views.currentIndex()], self.canvas.window_ or levels[0].window
            about.append(f"{image.body_part} {image.view}".strip())
            about.append("SYNTHETIC PHANTOM" * self._session.project.synthetic)
            about.append(self._heat * (self.canvas.heat.image is not None))
            width, level = window.high - window.low, (window.high + window.low) / 2
            values = f"W {width:.{0 if width > 20 else 2}f}  L {level:.{0 if width > 20 else 2}f}"
            values += f"  Zoom {self.canvas.magnification:.0%}"
            values += f"  Frame {self._frame + 1} of {levels[0].frames}" * (levels[0].frames > 1)
        w.say(self._about, "\n".join(filter(None, about)))
        w.say(self._values, values)
        self._hint.setVisible(bool(values) and self.width() > 620)
