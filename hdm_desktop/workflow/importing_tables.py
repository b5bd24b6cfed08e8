"""Importing tables. Each import is planned, announced, backed up for, and then done whole or not at all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import IGNORE, ROLES, Layout, Preview
from hdm_desktop.domain.words import fold, fold_label
from hdm_desktop.exchange import tables
from hdm_desktop.exchange.sheets import read_sheet
from hdm_desktop.exchange.tables import AS_IT_STANDS
from hdm_desktop.store import pairs, readers, settings
from hdm_desktop.store.database import Tx
from hdm_desktop.workflow import backing_up, team, upkeep
from hdm_desktop.workflow.admitting import Admission, admit
from hdm_desktop.workflow.import_plan import Announce, Imported, unannounced
from hdm_desktop.workflow.importing_answers import Save, plan_reads, plan_references
from hdm_desktop.workflow.importing_scores import plan_scores
from hdm_desktop.workflow.project import Project

PREVIEW_ROWS = 8
_KINDS: dict[str, tuple[str, Callable[..., tables.Table]]] = {
    "scores": ("scored case", tables.read_scores),
    "reads": ("read", tables.read_reads),
    "references": ("reference", tables.read_references),
    "eligible": ("eligible pair", tables.read_pairs),
}


def import_table(
    project: Project,
    what: str,
    paths: Sequence[Path],
    layout: Layout = AS_IT_STANDS,
    announce: Announce = unannounced,
) -> Imported:
    """`what` is scores, reads, references or eligible. Of two tables that differ, the later stands."""
    project.need_home()
    parsed = _parse(project, what, paths, layout)
    backup = backing_up.before(project, "import")
    with project.writing() as tx:
        result, admission, save = _plan(project, tx, what, parsed, layout)
        announce(result)
        admission.save(project, tx)
        save()
        if result.added:
            settings.record(tx, project.actor, "import", what=result.noun, added=result.added)
        if result.added or result.new_cases or what == "eligible":
            upkeep.rebuild(project, tx)
        else:  # at most some cases' patients are new, and those bear only on the audit
            upkeep.draw(project, tx)
    if backup and (result.replaced or result.conflicts):
        result.notes.append(f"The project as it was before this import is in {backup}.")
    return result


def import_reads(project: Project, paths: Sequence[Path], layout: Layout = AS_IT_STANDS) -> Imported:
    return import_table(project, "reads", paths, layout)


def import_references(project: Project, paths: Sequence[Path], layout: Layout = AS_IT_STANDS) -> Imported:
    return import_table(project, "references", paths, layout)


def import_scores(
    project: Project, paths: Sequence[Path], layout: Layout = AS_IT_STANDS, extend: bool = False
) -> Imported:
    return import_table(project, "scores", paths, replace(layout, extend=extend or layout.extend))


def import_eligible(project: Project, paths: Sequence[Path], layout: Layout = AS_IT_STANDS) -> Imported:
    """The tables replace the project's list of who may be asked for which case. No table lifts the limit."""
    return import_table(project, "eligible", paths, layout)


def foresee(project: Project, what: str, paths: Sequence[Path], layout: Layout = AS_IT_STANDS) -> Imported:
    """What `import_table` would do."""
    project.need_lead()
    project.need_home()
    parsed = _parse(project, what, paths, layout)
    with project.reading() as tx:
        return _plan(project, tx, what, parsed, layout)[0]


def preview(project: Project, what: str, path: Path, layout: Layout) -> Preview:
    """How a table is read, and what importing it would do."""
    try:
        result = foresee(project, what, [path], layout)
        problem, plan = "", "\n".join([result.plan, *result.notes])
    except HdmError as error:
        problem, plan = str(error), ""
    return replace(first_rows(project, path, layout), problem=problem, plan=plan)


def first_rows(project: Project, path: Path, layout: Layout) -> Preview:
    try:
        sheet = read_sheet(path, layout.columns)
    except HdmError:
        sheet = read_sheet(path)
    known = {fold_label(name): name for name in (*ROLES, *project.task.labels)}
    taken = {at: known.get(meaning, IGNORE) for meaning, at in sheet.columns.items()}
    taken_as = [
        layout.columns.get(heading, taken.get(at, IGNORE)) for at, heading in enumerate(sheet.headings)
    ]
    rows = [row[: len(taken_as)] for row in sheet.rows[:PREVIEW_ROWS]]
    return Preview(sheet.headings, taken_as, rows, len(sheet.rows))


def _parse(project: Project, what: str, paths: Sequence[Path], layout: Layout) -> list[Any]:
    return [_KINDS[what][1](path, project.task, layout) for path in paths]


def _plan(
    project: Project, tx: Tx, what: str, parsed: list[Any], layout: Layout
) -> tuple[Imported, Admission, Save]:
    result = Imported(_KINDS[what][0])
    admission = admit(tx, parsed, layout, result)
    if what == "scores":
        return result, admission, plan_scores(project, tx, parsed, admission, result, layout)
    if what == "eligible":
        return result, admission, _plan_eligible(tx, parsed, admission, result)
    planner = plan_reads if what == "reads" else plan_references
    return result, admission, planner(project, tx, parsed, admission, result)


def _plan_eligible(tx: Tx, parsed: Sequence[tables.Pairs], admission: Admission, result: Imported) -> Save:
    wanted = {
        (case, fold(reader))
        for table, meant in zip(parsed, admission.cases, strict=True)
        for case, reader in zip(meant, table.readers, strict=True)
    }
    names = {reader.key: fold(reader.name) for reader in readers.everyone(tx)}
    old = {(case, names[reader]) for case, reader in pairs.load(tx, "eligible")}
    result.known = sum((case.key, reader) in old for case, reader in wanted)
    result.added = len(wanted) - result.known

    def save() -> None:
        enrolled = team.enrol(tx, (name for table in parsed for name in table.readers))
        keys = {fold(name): reader.key for name, reader in enrolled.items()}
        pairs.clear(tx, "eligible")
        pairs.add(tx, "eligible", ((case.key or 0, keys[reader]) for case, reader in wanted))
        settings.save(tx, eligibility=bool(parsed))

    return save
