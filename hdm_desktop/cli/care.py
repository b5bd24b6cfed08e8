"""Commands that keep a project safe, and move work between computers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hdm_desktop.cli import shell
from hdm_desktop.cli.shell import ProjectPath
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.words import count

app = typer.Typer()


@app.command()
def backup(
    folder: ProjectPath,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="Elsewhere than backups/.")] = None,
) -> None:
    """Write a checked copy of the store."""
    from hdm_desktop.workflow import keeping

    with shell.opened(folder) as project:
        shell.say(keeping.back_up(project, to))


@app.command()
def restore(
    folder: ProjectPath, file: Annotated[Path | None, typer.Argument(metavar="[BACKUP]")] = None
) -> None:
    """Mend a damaged project, keeping all that can be read, or take a sound one back to a backup.

    The backup is by default the newest. What the project holds now is kept beside it.
    """
    from hdm_desktop.workflow import keeping

    shell.say(keeping.restore(folder, file))


@app.command()
def check(
    folder: ProjectPath,
    images: Annotated[bool, typer.Option("--images", help="Read every image too.")] = False,
) -> None:
    """Check the store, and that the images are where they were."""
    from hdm_desktop.workflow import keeping

    with shell.opened(folder) as project, shell.progress_bar() as progress:
        found = keeping.check(project, images, progress)
    shell.notes(found.notes)
    if found.faults:
        raise HdmError(str(found))
    shell.say(found)


@app.command()
def package(
    folder: ProjectPath,
    reader: str,
    out: Path,
    cases: Annotated[int, typer.Option(min=1, help="At most this many.")] = 200,
    identified: Annotated[
        bool, typer.Option("--identified", help="Keep case names and image headers.")
    ] = False,
) -> None:
    """Hand a reader their cases as a folder to read offline."""
    from hdm_desktop.workflow.handing_out import hand_out

    with shell.opened(folder, changes=True) as project, shell.progress_bar() as progress:
        made = hand_out(project, reader, out, cases, identified, progress)
    shell.notes(made.notes)
    shell.say(made)


@app.command()
def merge(
    folder: ProjectPath,
    other: Path,
    preview: Annotated[bool, typer.Option("--preview", help="Say what it would do; merge nothing.")] = False,
) -> None:
    """Take in a work package, another copy of the project, a backup, or what can be read of a damaged store."""
    from hdm_desktop.workflow import merging

    with shell.opened(folder, changes=not preview) as project:
        merged = merging.merge(project, other, preview)
    shell.notes(merged.notes)
    shell.say(merged)


@app.command()
def move(
    folder: ProjectPath, url: Annotated[str, typer.Argument(metavar="postgresql://ROLE@HOST/DATABASE")]
) -> None:
    """Put the store on a PostgreSQL server. The folder then points to it."""
    from hdm_desktop.workflow import sharing

    with shell.opened(folder, anywhere=True) as project:  # this is the way off a network drive

        def attempt(password: str) -> sharing.Moved:
            with shell.progress_bar() as progress:
                return sharing.move(project, url, password, progress)

        moved = shell.with_password(attempt)
    shell.notes(moved.notes)
    shell.say(moved)


@app.command()
def login(folder: ProjectPath, role: Annotated[str, typer.Argument(help="Your role on the server.")]) -> None:
    """Sign in to a project's server. The password goes into the system keyring."""
    from hdm_desktop.workflow import pointing

    if note := shell.with_password(lambda password: pointing.sign_in(folder, role, password)):
        shell.note(note)
    with shell.opened(folder) as project:
        shell.say(f"Signed in as {project.actor}{', a lead' * project.lead}.")


@app.command()
def reclaim(folder: ProjectPath, reader: str) -> None:
    """Route again the cases that a reader has not returned."""
    from hdm_desktop.workflow import handing_out

    with shell.opened(folder, changes=True) as project:
        shell.say(f"Reclaimed {count(handing_out.reclaim(project, reader), 'case')}.")


@app.command()
def label(folder: ProjectPath, old: str, new: str) -> None:
    """Rename a label. Its reads and its calibration stay."""
    from hdm_desktop.workflow import opening

    with shell.opened(folder) as project:
        opening.rename_label(project, old, new).close()
    shell.say(f"{old} is now {new}.")


@app.command()
def erase(
    folder: ProjectPath,
    patient: Annotated[str, typer.Argument(help="A patient's id, or the name of one of their cases.")],
    by: Annotated[Literal["patient", "case"] | None, typer.Option(help="Which of the two it is.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Really do it.")] = False,
) -> None:
    """Remove a patient for good from the store and its backups."""
    from hdm_desktop.workflow import erasing, purging

    with shell.opened(folder) as project:
        if purging.FINISHED in project.notices and not erasing.candidates(project, patient, by):
            return
        erasure = erasing.plan(project, patient, by)
        shell.say(erasure)
        if not yes:
            raise HdmError("Nothing was erased. Add --yes to erase this for good.")
        erasing.erase(project, erasure)
    shell.say(f"Erased {count(len(erasure.keys), 'case')}.")
