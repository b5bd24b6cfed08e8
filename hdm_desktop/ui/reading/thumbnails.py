"""Small pictures for the rows in view, made in the background and held only in memory."""

from collections import OrderedDict
from contextlib import suppress

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPainter, QPixmap

from hdm_desktop.domain.errors import ImageError
from hdm_desktop.imaging.picture import Pixels
from hdm_desktop.ui.jobs import Job, Lane
from hdm_desktop.ui.session import Session
from hdm_desktop.workflow import reading, rendering

MOST_KEPT, MOST_WANTED, SHOWN_AT = 400, 30, 34


class Thumbnails(QObject):
    made = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session, self._kept = session, OrderedDict[int, QPixmap]()
        self._wanted: dict[int, None] = {}
        self._blank = QPixmap(rendering.THUMBNAIL, rendering.THUMBNAIL)
        self._blank.fill(Qt.GlobalColor.black)
        self._timer = QTimer(self, singleShot=True, interval=250)  # the open case's image comes first
        self._timer.timeout.connect(self._make)

    def get(self, key: int) -> QPixmap:
        if key not in self._kept and key not in self._wanted:
            self._wanted[key] = None
            self._timer.start()
        return self._kept.get(key, self._blank)

    def retry_blanks(self) -> None:
        """Images may have been imported since."""
        self._kept = OrderedDict((key, made) for key, made in self._kept.items() if made is not self._blank)

    def _make(self) -> None:
        self._wanted = dict.fromkeys(keys := list(self._wanted)[-MOST_WANTED:])
        project = self._session.project

        def work(job: Job) -> None:
            for key in keys:
                pixels = None
                with suppress(ImageError):  # it is reported when the case is opened
                    pixels = next(map(rendering.thumbnail, reading.case_images(project, key)), None)
                job.tell(self._keep, key, pixels)

        self._session.jobs.run(Lane.THUMBNAILS, work, topic="thumbnails")

    def _keep(self, key: int, pixels: Pixels | None) -> None:
        self._wanted.pop(key, None)
        self._kept[key] = self._blank
        if pixels is not None:
            self._kept[key], (tall, wide) = self._blank.copy(), pixels.shape[:2]
            image = QImage(pixels.data, wide, tall, 3 * wide, QImage.Format.Format_RGB888)
            with QPainter(self._kept[key]) as painter:
                painter.drawImage((rendering.THUMBNAIL - wide) // 2, (rendering.THUMBNAIL - tall) // 2, image)
            self.made.emit()
        while len(self._kept) > MOST_KEPT:
            self._kept.popitem(last=False)
