"""A project whose store cannot be used as it is."""

from pathlib import Path

from hdm_desktop.domain.errors import HdmError


class Damaged(HdmError):
    """Restoring the project in `folder` is the remedy. `problem` is a sentence on what is wrong."""

    def __init__(self, folder: Path, problem: str) -> None:
        super().__init__(
            f"{problem} To bring back all that can still be read, completed from the newest backup, run: "
            f'hdm restore "{folder}"'
        )
        self.folder = folder
        self.problem = problem
