"""One image on screen: loading it, its frames, and the text in its corners."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from hdm_desktop.domain.errors import explain
from hdm_desktop.domain.records import Box, ImageFile
from hdm_desktop.imaging.picture import Picture, Pixels, as_window
from hdm_desktop.ui import preferences
from hdm_desktop.ui import widgets as w
from hdm_desktop.ui.jobs import Lane
from hdm_desktop.ui.reading.canvas import Canvas
from hdm_desktop.ui.reading.marks import Marks, Tool
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import rendering

_Align = Qt.AlignmentFlag


def day(image: ImageFile) -> str:
    return (
        ""
        if preferences.private() or len(image.date) != 8
        else f"{image.date[:4]}-{image.date[4:6]}-{image.date[6:]}"
    )


class Pane(QWidget):
    arrived = Signal()  # the pixels are here, or the reason why not
    failed = Signal(object, int, object)  # an ImageFile, its frame, and the error

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._topic = session, f"pixels {id(self)}"
        self.image: ImageFile | None = None
        self.frame, self._title, self._heat = 0, "", ""
        self._frames = 1
        self._arrived = False
        self._boxes: Sequence[Box] = ()
        self.canvas, self.message = Canvas(), w.text("", "muted")
        self.marks = Marks(self.canvas)
        self.message.setAlignment(_Align.AlignCenter)
        self.who, self._what, self._values, self._hint = (w.text("", "corner", wrap=False) for _ in range(4))
        self._what.setAlignment(_Align.AlignRight)
        self.badge, corners = w.text("", "turned", wrap=False), QGridLayout(self.canvas)
        corners.setSizeConstraint(QGridLayout.SizeConstraint.SetNoConstraint)
        corners.addWidget(self.who, 0, 0, _Align.AlignTop | _Align.AlignLeft)
        corners.addWidget(self._what, 0, 1, _Align.AlignTop | _Align.AlignRight)
        corners.addWidget(self.badge, 0, 0, 1, 2, _Align.AlignTop | _Align.AlignHCenter)
        corners.addWidget(self.message, 1, 0, 1, 2)
        corners.addWidget(self._values, 2, 0, _Align.AlignBottom | _Align.AlignLeft)
        corners.addWidget(self._hint, 2, 0, 1, 2, _Align.AlignBottom | _Align.AlignRight)
        corners.setRowStretch(1, 1)
        for label in (self.who, self._what, self._values, self._hint, self.message, self.badge):
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setLayout(w.column(self.canvas))
        self.canvas.drawn.connect(self.describe)
        self.marks.tool_changed.connect(self.describe)
        self.canvas.frame_stepped.connect(self.step)

    @property
    def painted(self) -> bool:
        """Whether the pixels are on screen, or the reason why not."""
        return self._arrived and self.canvas.painted

    def clear(self, message: str = "") -> None:
        self._session.jobs.cancel(self._topic)
        self.image, self.frame, self._title = None, 0, ""
        self._frames = 1
        self._arrived = False
        self._show((), message)

    def show_image(self, title: str, image: ImageFile | None, levels: Sequence[Picture] = ()) -> None:
        """`levels` are the image's pixels, where they are at hand already."""
        self.clear()
        self._title, self.image = title, image
        if image is None:
            self._arrive((), 0, "This case has no image yet. Import one whose file bears the case's name.")
        elif levels:
            self._arrive(levels, 0, paint_now=False)  # the second pane may yet take half of the room
        else:
            self._load(0)

    def step(self, by: int) -> None:
        if 0 <= self.frame + by < self._frames:
            self._load(self.frame + by)

    def show_boxes(self, boxes: Sequence[Box]) -> None:
        self._boxes, here = (
            boxes,
            (self.image.sha256, self.frame) if self.image and self.canvas.levels else None,
        )
        self.marks.show_boxes([box for box in boxes if (box.image, box.frame) == here])

    def show_heat(self, label: str, drops: Pixels | None) -> None:
        self._heat = f"Heat map: {label}"
        self.canvas.show_heat(drops)
        self.describe()

    def describe(self) -> None:
        who, what, values, look = [self._title], [], "", self.canvas.look
        if self.image and self.canvas.levels:
            picture = self.canvas.levels[0]
            caption, window = picture.caption, as_window(look.voi or picture.voi)
            who += (
                []
                if preferences.private()
                else [caption.patient_name, caption.patient_id * (caption.patient_id != self._title)]
            )
            what = [
                day(self.image),
                " ".join(filter(None, (self.image.body_part, self.image.view, caption.side))),
            ]
            what += [
                "Synthetic" * self._session.project.synthetic,
                self._heat * (self.canvas.heat.image is not None),
            ]
            width, level = window.high - window.low, (window.high + window.low) / 2
            digits = 0 if width > 20 else 2
            values = f"W {width:.{digits}f}  L {level:.{digits}f}  Zoom {self.canvas.magnification:.0%}"
            values += f"  Frame {self.frame + 1} of {picture.frames}" * (picture.frames > 1)
        hinted = bool(values) and (self.width() > 620 or self.marks.tool is not Tool.WINDOW)
        w.say(self.who, "\n".join(filter(None, who)))
        w.say(self._what, "\n".join(filter(None, what)))
        w.say(self._values, values)
        w.say(self._hint, self.marks.tool.value * hinted)
        w.say(self.badge, look.badge)

    def _load(self, frame: int) -> None:
        image = self.image
        assert image

        def failed(error: Exception) -> None:
            self.failed.emit(image, frame, error)
            self._arrive((), frame, f"This image cannot be shown: {explain(error)}.\n{image.path}")

        self._session.jobs.run(
            Lane.PIXELS,
            lambda _: rendering.for_screen(image, frame),
            lambda levels: self._arrive(levels, frame),
            failed,
            self._topic,
        )

    def _arrive(
        self, levels: Sequence[Picture], frame: int, message: str = "", paint_now: bool = True
    ) -> None:
        self.frame = frame
        self._frames = levels[0].frames if levels else self._frames
        self._arrived = True
        self._show(levels, message)
        if paint_now and not self.canvas.painted:  # it cannot be signed until then
            self.repaint()
        self.arrived.emit()

    def _show(self, levels: Sequence[Picture], message: str) -> None:
        self.message.setText(message)
        self.canvas.show_levels(levels, keep_view=bool(levels and self.canvas.levels))
        self.marks.clear()
        self.show_boxes(self._boxes)
