"""How long something has been in view."""

import time

# Longer than a double click or a doubled key, and shorter than any look at an image.
MIN_SECONDS_IN_VIEW = 0.7


class Stopwatch:
    def __init__(self) -> None:
        self._before = 0.0
        self._since: float | None = None

    @property
    def seconds(self) -> float:
        return self._before + (0 if self._since is None else time.monotonic() - self._since)

    @property
    def long_enough(self) -> bool:
        """Whether a key or a click can be an answer to what is in view."""
        return self.seconds >= MIN_SECONDS_IN_VIEW

    def run(self, on: bool) -> None:
        self._before = self.seconds
        self._since = time.monotonic() if on else None

    def zero(self) -> None:
        """Count from nothing. If it is running, it runs on."""
        self.run(self._since is not None)
        self._before = 0.0
