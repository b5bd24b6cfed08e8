"""`hdm pacs`."""

from pathlib import Path
from typing import Annotated

import typer

from hdm_desktop.cli import shell
from hdm_desktop.cli.shell import AsJson, ProjectPath

app = typer.Typer(
    name="pacs", help="Search a PACS, import from it, and send signed reads back.", no_args_is_help=True
)
Name = Annotated[str, typer.Argument(metavar="PACS", help="Your name for it.")]
Day = Annotated[str, typer.Option(metavar="YYYY-MM-DD")]


@app.command()
def add(
    name: Name,
    url: Annotated[str, typer.Argument(help="https://HOST/dicom-web or dicoms://AE_TITLE@HOST:PORT")],
    user: Annotated[str, typer.Option(help="Its password is asked for if it is needed.")] = "",
    authority: Annotated[
        Path | None, typer.Option(metavar="PEM", help="By default, those of the system.")
    ] = None,
    certificate: Annotated[Path | None, typer.Option(metavar="PEM", help="Our own, with its key.")] = None,
    our_title: Annotated[str, typer.Option(metavar="AE_TITLE")] = "HDM",
    move_port: Annotated[int, typer.Option(help="Retrieve by C-MOVE to this port, not by C-GET.")] = 0,
    unencrypted: Annotated[
        bool, typer.Option("--unencrypted", help="Allow http:// or dicom:// to another host.")
    ] = False,
) -> None:
    """Test a PACS and remember it."""
    from hdm_desktop.domain.pacs import Node
    from hdm_desktop.workflow import pacs

    files = (str(file.absolute()) if file else "" for file in (authority, certificate))
    node = Node(name, url, user, next(files), next(files), our_title, move_port, unencrypted)
    if note := shell.with_password(lambda password: pacs.add(node, password), ask=node.web or bool(user)):
        shell.note(note)
    shell.say(f"{name} answers, and is saved.")


@app.command("list")
def list_() -> None:
    """Print those that you have added."""
    from hdm_desktop.workflow import pacs

    shell.say_table([node.name, node.url, node.user] for node in pacs.nodes())


@app.command()
def remove(name: Name) -> None:
    """Forget a PACS and its password."""
    from hdm_desktop.workflow import pacs

    pacs.remove(name)


@app.command()
def find(
    name: Name,
    patient: Annotated[str, typer.Option(metavar="ID")] = "",
    patient_name: Annotated[str, typer.Option("--name", help='Its start, such as "Smith, J".')] = "",
    accession: str = "",
    modality: str = "",
    since: Day = "",
    until: Day = "",
    as_json: AsJson = False,
) -> None:
    """Print the matching studies, newest first."""
    from hdm_desktop.domain.pacs import Search
    from hdm_desktop.workflow import pacs

    found = pacs.search(name, Search(patient, patient_name, accession, modality, since, until))
    if as_json:
        for study in found.studies:
            shell.say_json(vars(study))
    elif found.studies:
        shell.say_table([vars(found.studies[0]), *(vars(study).values() for study in found.studies)])
    shell.note(str(found))


@app.command()
def get(
    folder: ProjectPath, name: Name, studies: Annotated[list[str], typer.Argument(metavar="STUDY_UID...")]
) -> None:
    """Copy studies into a project, and print their cases' names."""
    from hdm_desktop.workflow import advising, pacs

    with shell.opened(folder, changes=True) as project, shell.progress_bar() as progress:
        result = pacs.retrieve(project, name, studies, progress)
        names = advising.case_names(project, result.cases)
    shell.notes([*result.notes, str(result)])
    shell.say("\n".join(names))


@app.command()
def send(
    folder: ProjectPath, name: Name, cases: Annotated[list[str], typer.Argument(metavar="CASE...")]
) -> None:
    """Send your own signed reads of these cases as DICOM SR."""
    from hdm_desktop.workflow import pacs

    with shell.opened(folder) as project:
        shell.say(pacs.send(project, name, cases))
