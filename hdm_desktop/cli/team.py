"""Commands about readers."""

import typer

from hdm_desktop.cli import shell
from hdm_desktop.cli.shell import AsJson, ProjectPath

app = typer.Typer()


@app.command()
def readers(folder: ProjectPath, as_json: AsJson = False) -> None:
    """Print each reader's profile."""
    from hdm_desktop.workflow.profiling import Basis, profiles

    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.1%}"

    with shell.opened(folder) as project:
        found = profiles(project)
    if as_json:
        for profile in found:
            shell.say_json(profile.as_json())
        return
    header = [
        "reader",
        "reads",
        "with reference",
        "estimated",
        "unaided accuracy",
        "aided accuracy",
        "agrees with model",
    ]
    rows = [
        [
            p.reader.name + " (simulated)" * p.reader.simulated,
            p.reads,
            *(round(p.record(False, basis).cases) for basis in (Basis.REFERENCE, Basis.ESTIMATED)),
            *map(share, (p.record(False).accuracy, p.record(True).accuracy, p.model_agreement)),
        ]
        for p in found
    ]
    shell.say_table([header, *rows])
