"""The worker process: spawned on first use, replaced if it dies, and never given the store."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.models.messages import Finished, Request

CANCEL = "cancel"


class Worker:
    """Serves one request at a time, in the order asked, to any number of threads."""

    def __init__(self, may_download: bool = False) -> None:
        self._may_download = may_download
        self._gate, self._turn, self._life = threading.Lock(), threading.Lock(), threading.Lock()
        self._running: tuple[BaseProcess, Connection] | None = None
        self._closed = False

    @property
    def wanted(self) -> bool:
        """Whether another request is waiting, so that a long one can give way."""
        return self._gate.locked()

    def ask(self, request: Request) -> Generator[Any, None, None]:
        """Stream the replies. Closing the generator cancels the request."""
        # Waiting at the gate stops a thread that has just given way from taking the next turn too.
        with self._gate:
            self._turn.acquire()
        try:
            yield from self._exchange(request)
        except (EOFError, OSError) as error:
            self._stop()
            raise HdmError(
                "The model stopped, perhaps for lack of memory. Try again to restart it."
            ) from error
        finally:
            self._turn.release()

    def start(self) -> Connection:
        """Start the process ahead of need, since importing torch takes seconds."""
        with self._life:
            if self._closed:
                raise HdmError("The program is closing.")
            if self._running is None or not self._running[0].is_alive():
                # Else the new Python would import from the current folder, which may be a work package.
                os.environ["PYTHONSAFEPATH"] = "1"
                context = multiprocessing.get_context("spawn")
                ours, theirs = context.Pipe()
                process = context.Process(
                    target=_main, args=(theirs, self._may_download), name="hdm-worker", daemon=True
                )
                process.start()
                theirs.close()
                self._running = process, ours
            return self._running[1]

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _stop(self) -> None:
        with self._life:
            if self._running:
                self._running[0].kill()
                self._running[0].join()
            self._running = None

    def _exchange(self, request: Request) -> Generator[Any, None, None]:
        pipe = self.start()
        pipe.send(request)
        try:
            while not isinstance(reply := pipe.recv(), Finished):
                yield reply
        except GeneratorExit:
            with suppress(EOFError, OSError):
                pipe.send(CANCEL)
                while not isinstance(pipe.recv(), Finished):
                    pass
            raise
        if reply.error:
            raise HdmError(reply.error)


def _main(pipe: Connection, may_download: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    os.environ.update(HF_HUB_DISABLE_PROGRESS_BARS="1", TRANSFORMERS_VERBOSITY="error", USE_HUB_KERNELS="0")
    if not may_download:
        os.environ["HF_HUB_OFFLINE"] = "1"
    sys.stdout = sys.stderr  # whatever a plugin prints is no result
    if hasattr(os, "nice"):
        os.nice(5)  # the window comes first
    from hdm_desktop.models.runtime.serve import serve

    with suppress(EOFError, ConnectionError):
        serve(pipe)
