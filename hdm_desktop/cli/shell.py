"""What the commands share: results on stdout, progress and notes on stderr."""

import getpass
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from hdm_desktop.domain.errors import HdmError, SignInNeeded, TaskChanged, explain
from hdm_desktop.domain.progress import Progress, quietly

if TYPE_CHECKING:
    from hdm_desktop.workflow.modelling import Worker
    from hdm_desktop.workflow.project import Project

T = TypeVar("T")
MOST_NOTES = 200
ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]


@contextmanager
def opened(folder: Path, changes: bool = False, anywhere: bool = False) -> Iterator["Project"]:
    """A command that `changes` the project ends with a backup or other care, if that is due."""
    from hdm_desktop.workflow import changes as settled_changes
    from hdm_desktop.workflow.opening import blame_damage, open_project

    try:
        project = open_project(folder, os.environ.get("HDM_READER"), anywhere)
    except SignInNeeded as error:
        raise HdmError(f"{error} To sign in: hdm login PROJECT ROLE") from None
    with closing(project):
        notes(project.notices)
        mark = settled_changes.mark(project)
        try:
            yield project
        except HdmError:
            raise
        except Exception as error:
            blame_damage(folder, error)
            raise
        with suppress(TaskChanged):  # by this very command
            if project.lead and (changed := settled_changes.summary(settled_changes.since(project, mark))):
                note(changed)
        if changes or project.shared:
            from hdm_desktop.workflow.keeping import look_after

            try:
                with suppress(TaskChanged):
                    look_after(project)
            except (HdmError, OSError) as error:  # the change itself is saved
                note(explain(error))


def name_broken_plugins() -> None:
    from hdm_desktop.hooks.registry import plugins

    notes(plugins().broken)


def worker() -> "closing[Worker]":
    from hdm_desktop.workflow.modelling import Worker

    return closing(Worker())


def with_password(attempt: Callable[[str], T], ask: bool = True) -> T:
    """Ask only if pgpass, the keyring and the like have not served. It is typed unseen, or is a line of input."""
    try:
        return attempt("")
    except SignInNeeded:
        if not (
            ask
            and (typed := getpass.getpass() if sys.stdin.isatty() else sys.stdin.readline().rstrip("\r\n"))
        ):
            raise
        return attempt(typed)


def say(text: object) -> None:
    print(_printable(str(text)))


def say_json(value: Any) -> None:
    print(json.dumps(value))


def note(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def notes(lines: list[str]) -> None:
    for line in lines[:MOST_NOTES]:
        note(line)
    if len(lines) > MOST_NOTES:
        note(f"... and {len(lines) - MOST_NOTES:,} more.")


def say_table(rows: Iterable[Iterable[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield quietly
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        steps: dict[str, progress.TaskID] = {}

        def report(what: str, done: int, total: int) -> None:
            if what not in steps:
                for earlier in steps.values():
                    bar.update(earlier, visible=False)
                steps[what] = bar.add_task(what, total=total or None)
            bar.update(steps[what], completed=done)

        yield report


def _printable(text: str) -> str:
    """Names and generated text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else "\N{REPLACEMENT CHARACTER}" for c in text)
