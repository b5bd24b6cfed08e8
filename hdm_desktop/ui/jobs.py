"""Everything slow runs here, off the GUI thread. A reply to an outdated request is dropped."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

T = TypeVar("T")


class Lane(Enum):
    """Each lane runs its jobs one after another, and none waits for another lane."""

    VIEW = auto()
    LIST = auto()
    PAGE = auto()
    PIXELS = auto()
    AHEAD = auto()
    THUMBNAILS = auto()
    SAVE = auto()  # its jobs with no topic are never cancelled, and finish before the program ends
    LONG = auto()
    MODEL = auto()
    GUIDANCE = auto()
    PACS = auto()
    WATCH = auto()
    URGENT = auto()  # the scoring model on the open case


class Cancelled(Exception):
    """Unwinds a job that is no longer wanted."""


@dataclass(eq=False)
class Job:
    lane: Lane
    topic: str
    _post: Callable[[Callable[[], None]], None]
    cancelled: bool = False

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def tell(self, receiver: Callable[..., object], *values: Any) -> None:
        """From the job's thread: call `receiver` on the GUI thread, or stop if the job is cancelled."""
        self.check()

        def deliver() -> None:
            if not self.cancelled:
                receiver(*values)

        self._post(deliver)


class Jobs(QObject):
    failed = Signal(object)
    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lanes = {lane: ThreadPoolExecutor(1, lane.name) for lane in Lane}
        self._live: set[Job] = set()
        self._closed = False
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not self._live

    def busy(self, *lanes: Lane) -> bool:
        return any(job.lane in lanes for job in self._live)

    def run(
        self,
        lane: Lane,
        work: Callable[[Job], T],
        done: Callable[[T], object] = lambda _: None,
        failed: Callable[[Exception], object] | None = None,
        topic: str = "",
    ) -> None:
        """Run `work`, then `done` or `failed` on the GUI thread. It cancels earlier jobs on its `topic`."""
        if self._closed:
            return
        if topic:
            self.cancel(topic)
        job = Job(lane, topic, self._posted.emit)
        self._live.add(job)

        def task() -> None:
            try:
                job.check()
                outcome = partial(job.tell, done, work(job))
            except Exception as error:
                outcome = partial(job.tell, failed or self.failed.emit, error)
            try:
                outcome()
            except Cancelled:
                pass
            finally:
                self._posted.emit(partial(self._live.discard, job))

        self._lanes[lane].submit(task)

    def cancel(self, prefix: str = "") -> None:
        """Cancel the jobs whose topic starts like this; by default all but those that save."""
        for job in self._live:
            job.cancelled |= job.topic.startswith(prefix) and bool(job.topic or job.lane is not Lane.SAVE)

    def close(self) -> None:
        self._closed = True
        self.cancel()
        for lane in self._lanes.values():
            lane.shutdown()

    def _deliver(self, call: Callable[[], None]) -> None:
        if not self._closed:
            call()
