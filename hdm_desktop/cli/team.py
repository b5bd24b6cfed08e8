"""Commands about readers and the team."""

from typing import Annotated

import typer

from hdm_desktop.cli import shell
from hdm_desktop.cli.shell import AsJson, ProjectPath
from hdm_desktop.domain.words import count, fold

app = typer.Typer()


@app.command()
def readers(folder: ProjectPath, as_json: AsJson = False) -> None:
    """Print each reader's profile."""
    from hdm_desktop.workflow import profiling

    with shell.opened(folder) as project:
        found = profiling.profiles(project)
    if as_json:
        for profile in found:
            shell.say_json(profile.as_json())
    else:
        shell.say_table([profiling.HEADER, *(profile.cells() for profile in found)])
        for warning in filter(None, (profile.warning for profile in found)):
            shell.say(f"Warning: {warning}")


@app.command()
def reader(
    folder: ProjectPath,
    name: str,
    rename: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    cost: Annotated[float | None, typer.Option(help="Of one read, in any unit.")] = None,
    capacity: Annotated[int | None, typer.Option(help="Reads a day; 0 for no limit.")] = None,
    rating: Annotated[float | None, typer.Option(help="Their own guess at their accuracy, 0 to 1.")] = None,
    available: Annotated[bool | None, typer.Option("--available/--away")] = None,
    retired: Annotated[bool | None, typer.Option("--retire/--bring-back")] = None,
    role: Annotated[str | None, typer.Option(help='On a server, their database role; "" for none.')] = None,
    lead: Annotated[
        bool | None, typer.Option("--lead/--no-lead", help="On a server: sees and runs everything.")
    ] = None,
) -> None:
    """Add a reader to the team, or change their terms."""
    from hdm_desktop.workflow import sharing, team

    given = {"name": rename, "cost": cost, "rating": rating, "available": available, "retired": retired}
    changes: dict[str, object] = {key: value for key, value in given.items() if value is not None}
    changes |= {} if capacity is None else {"capacity": capacity or None}
    with shell.opened(folder) as project:
        if (
            rename is None
            and retired is None
            and fold(name) not in [fold(r.name) for r in team.members(project)]
        ):
            team.add_readers(project, [name])
        if role is not None or lead is not None:
            sharing.set_login(project, name, role, lead)
        if changes:
            team.change_reader(project, name, **changes)
    shell.say(f"{rename or name} is {'retired' if retired else 'saved'}.")


@app.command()
def assign(
    folder: ProjectPath,
    cases: Annotated[list[str], typer.Argument(metavar="CASE...")],
    to: Annotated[
        str | None, typer.Option(metavar="READER", help="Without it, the program routes them again.")
    ] = None,
) -> None:
    """Give cases to one reader."""
    from hdm_desktop.workflow import advising, team

    with shell.opened(folder) as project:
        team.reassign(project, [advising.find_case(project, case) for case in cases], to)
    shell.say(f"Gave {count(len(cases), 'case')} to {to or 'the program to route'}.")


@app.command()
def status(folder: ProjectPath) -> None:
    """Print progress, queues, the reads still needed and what the sets promise."""
    from hdm_desktop.workflow import changes, overview, promise

    with shell.opened(folder) as project:
        found, made = overview.overview(project), promise.promise(project)
    shell.say(f"{found}\n{made.sentence} {made.warning}".strip())
    changed = f"{changes.summary(found.changes)} {changes.WHERE_LISTED}"
    if found.changes and changed not in project.notices:
        shell.say(changed)
    for warning in found.warnings:
        shell.say(f"Warning: {warning}")
    if found.members:
        shell.say_table([overview.header(project.shared), *(m.cells(project.shared) for m in found.members)])


@app.command()
def evaluate(folder: ProjectPath, as_json: AsJson = False) -> None:
    """Replay the project's history under each method."""
    from hdm_desktop.workflow import evaluating

    with shell.opened(folder) as project, shell.progress_bar() as progress:
        found = evaluating.evaluate(project, progress)
    if as_json:
        for score in (*found.methods, *found.stops):
            shell.say_json(vars(score) | {"cases": found.cases})
        return
    shell.say(f"{found}\n")
    shell.say_table([evaluating.HEADER, *(score.cells() for score in (*found.methods, *found.stops))])
