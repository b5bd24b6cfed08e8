"""Commands that make and fill a project."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from hdm_desktop.cli import shell
from hdm_desktop.cli.shell import ProjectPath
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import Layout, Match, Meaning, Scale

app = typer.Typer()


@app.command()
def new(
    folder: ProjectPath,
    task: Annotated[str, typer.Option(metavar="PRESET|FILE.toml", help="chest, blood or a task file.")],
) -> None:
    """Make a project."""
    from hdm_desktop.workflow import opening

    with closing(opening.create(folder, opening.find_task(task))) as project:
        shell.say(
            f"Made {folder}: {project.task.name}, {project.task.kind}, {len(project.task.labels)} labels."
        )


@app.command("import")
def import_(
    what: Literal["images", "scores", "reads", "references", "eligible"],
    folder: ProjectPath,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...")],
    copy: Annotated[bool, typer.Option("--copy", help="Copy images into the project.")] = False,
    extend: Annotated[
        bool, typer.Option("--extend", help="These scores are the active model's too.")
    ] = False,
    column: Annotated[
        list[str] | None, typer.Option(metavar="HEADING=MEANING", help="A role, a label or ignore.")
    ] = None,
    blank: Annotated[Meaning | None, typer.Option(help="What an empty cell means.")] = None,
    uncertain: Annotated[Meaning | None, typer.Option(help="What -1 means.")] = None,
    reader: Annotated[str, typer.Option(help="Who read a table that names nobody.")] = "",
    match: Annotated[
        Match | None,
        typer.Option(
            help="What of a row must fit an image: its whole path, the stem alone, or the case's name."
        ),
    ] = None,
    replace_patients: Annotated[
        bool, typer.Option("--replace-patients", help="Tables' patient ids replace those in images' headers.")
    ] = False,
    scale: Annotated[Scale | None, typer.Option(help="What the scores are.")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Say what it would do; import nothing.")] = False,
) -> None:
    """Import images, or tables of scores, reads, references or who is eligible."""
    from hdm_desktop.workflow import importing_tables as tables
    from hdm_desktop.workflow.import_plan import Imported

    if any("=" not in pair for pair in column or ()):
        raise HdmError('--column takes "HEADING=MEANING".')
    columns = {pair.rpartition("=")[0]: pair.rpartition("=")[2] for pair in column or ()}
    layout = Layout(columns, blank, uncertain, reader.strip(), match, replace_patients, scale, extend)

    def announce(planned: Imported) -> None:
        shell.note(planned.plan)

    with shell.opened(folder, changes=not preview) as project, shell.progress_bar() as progress:
        result: Imported
        if what == "images":
            from hdm_desktop.workflow.importing_images import import_images

            result = import_images(project, paths, copy, progress, layout, announce, preview)
        elif preview:
            for found in (tables.first_rows(project, path, layout) for path in paths):
                shell.say_table([found.headings, [f"[{meaning}]" for meaning in found.taken_as], *found.rows])
            try:
                result = tables.foresee(project, what, paths, layout)
            except HdmError as error:
                shell.say(error)
                return
        else:
            result = tables.import_table(project, what, paths, layout, announce)
        shell.notes(result.notes)
        shell.say(f"{result.plan}\nReady to import." if preview else result)


@app.command()
def model(
    folder: ProjectPath,
    spec: Annotated[str, typer.Argument(help="A preset, a Hugging Face id, a folder or PLUGIN:MODEL.")],
    guidance: Annotated[bool, typer.Option("--guidance", help="This model writes the arguments.")] = False,
    bits: Annotated[int, typer.Option(metavar="4|8", help="Quantise a guidance model for a small GPU.")] = 0,
) -> None:
    """Choose a model, and download its weights if they are missing."""
    from hdm_desktop.workflow.modelling import choose_model

    shell.name_broken_plugins()
    with shell.opened(folder) as project:
        chosen = choose_model(project, spec, guidance, bits)
    shell.say(f"Using {chosen.source} ({chosen.kind}, revision {chosen.revision[:8]}).")


@app.command()
def score(folder: ProjectPath) -> None:
    """Run the model on the cases that lack its output."""
    from hdm_desktop.workflow import scoring

    with shell.opened(folder) as project, shell.worker() as worker, shell.progress_bar() as progress:
        result = scoring.score(project, worker, progress)
    shell.notes(result.notes)
    shell.say(result)
    if result.notes and not result.scored:
        raise typer.Exit(1)


@app.command()
def calibrate(
    folder: ProjectPath,
    source: Annotated[
        Path | None, typer.Option("--from", help="Carry over this project's calibration.")
    ] = None,
) -> None:
    """Fit the head, probabilities, thresholds and fusion weights."""
    from hdm_desktop.workflow import calibrating, promise

    with shell.opened(folder) as project:
        if source:
            calibrating.carry_over(project, source)
        else:
            calibrating.calibrate(project)
        made = promise.promise(project)
    shell.say(f"{made.sentence} {made.warning}".strip())


@app.command()
def export(
    what: Literal["reads", "references", "decisions", "report", "trail", "changes", "names"],
    folder: ProjectPath,
    out: Path,
    format_: Annotated[
        str,
        typer.Option(
            "--format",
            help="csv, tsv, xlsx, jsonl, coco, sr, pdf, html or a plugin's; by default OUT's ending.",
        ),
    ] = "",
    everything: Annotated[bool, typer.Option("--all", help="Best guesses on unsettled cases too.")] = False,
    patients: Annotated[bool, typer.Option("--patients", help="Include patient ids and notes.")] = False,
    opaque: Annotated[bool, typer.Option("--deidentify", help="Opaque names, and no free text.")] = False,
    case: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this case; may be repeated.")
    ] = None,
    reader: Annotated[str, typer.Option(metavar="NAME", help="Only this reader's reads.")] = "",
) -> None:
    """Write answers as a table, boxes, DICOM SR or PDF; the quality report; the audit trail; or changed answers."""
    from hdm_desktop.domain.exports import Scope
    from hdm_desktop.workflow import exporting

    scope = Scope(everything, patients, opaque, tuple(case or ()), reader)
    shell.name_broken_plugins()
    with shell.opened(folder) as project:
        shell.say(exporting.export(project, what, out, format_, scope))


@app.command()
def fetch(
    spec: Annotated[str, typer.Argument(help="A preset or a Hugging Face id.")],
    folder: Annotated[Path, typer.Argument(metavar="MODELS", help="A folder of models.")],
) -> None:
    """Download a model into a folder, for computers that have no network."""
    from hdm_desktop.workflow.modelling import copy_into

    shell.say(copy_into(spec, folder))
