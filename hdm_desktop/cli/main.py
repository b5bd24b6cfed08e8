"""`hdm`."""

import io
import os
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from hdm_desktop import __version__
from hdm_desktop.cli import care, cases, pacs, setup, shell, team
from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError, explain

app = typer.Typer(
    help="Read medical images with a local model beside you. With no command, or only a PATH, opens the window. "
    "--safe-mode, given first, leaves plugins out.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _commands in (setup, cases, team, care, pacs):
    app.add_typer(_commands.app)


@app.command("open")
def open_(
    path: Annotated[Path | None, typer.Argument(help="A project, an image folder or a file.")] = None,
) -> None:
    """Open the window."""
    from hdm_desktop.ui import display

    if path and not path.exists():
        raise HdmError(f'"{path}" is neither a command nor a path. See hdm --help.')
    if problem := display.problem():
        raise HdmError(problem)
    from hdm_desktop.ui.app import run

    run(lambda window: window.open_path(path) if path else None)


@app.command()
def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None,
    no_window: Annotated[bool, typer.Option("--no-window", help="Print some advice instead.")] = False,
) -> None:
    """Build a project of synthetic chest phantoms with a simulated team, and open it."""
    from hdm_desktop import places
    from hdm_desktop.ui import display

    folder = folder or places.demo_folder()
    problem = "" if no_window else display.problem()
    if not (no_window or problem):
        from hdm_desktop.ui.app import run

        run(lambda window: window.open_demo(folder))
        return
    from hdm_desktop.workflow import advising, promise
    from hdm_desktop.workflow.demo import fill, open_demo

    if problem:
        shell.note(f"{problem} The demo prints its advice instead.")
    with closing(open_demo(folder)) as project, shell.worker() as worker:
        with shell.progress_bar() as progress:
            fill(project, worker, progress)
        shell.say(
            f"Synthetic phantoms and simulated readers, in {folder}.\n{promise.promise(project).sentence}\n"
        )
        for advice in islice(
            [a for a in advising.advise(project) if a.route.action is not Action.SETTLED], 8
        ):
            cases.say_advice(advice)


@app.command()
def render(image: Path, out: Annotated[Path, typer.Argument(metavar="OUT.png")]) -> None:
    """Write an image's first frame as it is first shown: 8 bits, full size, no text or overlays."""
    from hdm_desktop.workflow.rendering import render

    render(image, out)


@app.command()
def doctor() -> None:
    """Print versions, device, codecs and models."""
    from hdm_desktop.ui import display
    from hdm_desktop.workflow.doctor import examine

    with shell.worker() as worker:
        shell.say_table([*examine(worker), ("Display", display.problem() or "ready")])


def main() -> None:
    arguments, command = sys.argv[1:], typer.main.get_command(app)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name must not fail in a narrow locale
    if arguments[:1] == ["--safe-mode"]:
        os.environ["HDM_SAFE_MODE"], arguments = "1", arguments[1:]  # the worker inherits it
    if arguments == ["--version"]:
        shell.say(f"HDM Desktop {__version__}")
        return
    if not arguments or not (
        arguments[0] in getattr(command, "commands", ()) or arguments[0].startswith("-")
    ):
        arguments.insert(0, "open")
    try:
        command(arguments, prog_name="hdm")
    except Exception as error:
        if os.environ.get("HDM_DEBUG"):
            raise
        shell.note(f"hdm: {explain(error)}")
        sys.exit(1)
