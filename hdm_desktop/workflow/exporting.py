"""Exports: choosing the exporter, giving it what it may know, and putting its files in place."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from hdm_desktop.domain.advice import Action
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.exports import CaseRecord, Export, Scope, Section, Table
from hdm_desktop.domain.words import count, fold, listing
from hdm_desktop.hooks import registry
from hdm_desktop.hooks.parts import Exporter
from hdm_desktop.store import cases
from hdm_desktop.workflow import advising, reading, tabling, upkeep
from hdm_desktop.workflow.assessing import Assessment, assess
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import SERVER_FILE, STORE_FILE, TASK_FILE, Project
from hdm_desktop.workflow.state import State

EVERYONE = Scope()


@dataclass
class Exported:
    out: Path
    number: int = 0
    noun: str = ""
    left_out: Counter[str] = field(default_factory=Counter)  # cases, by the reason

    def __str__(self) -> str:
        what = f"{count(self.number, self.noun)} to " if self.noun else ""
        omissions = [f"{count(number, 'case')} {why}" for why, number in self.left_out.items() if number]
        return f"Wrote {what}{self.out}." + (f" Left out {listing(omissions, most=8)}." if omissions else "")


def formats(kind: str) -> list[Exporter]:
    return [exporter for exporter in registry.plugins().exporters.values() if kind in exporter.kinds]


def export(project: Project, kind: str, out: Path, format_: str = "", scope: Scope = EVERYONE) -> Exported:
    """Nothing appears at `out` until the exporter has finished."""
    exporter, result = _choose(kind, format_, out), Exported(out)
    if not out.parent.is_dir():
        raise HdmError(f"There is no folder {out.parent}.")
    if out.is_file():
        _refuse_our_own(project, out)
    elif out.is_dir() and any(out.iterdir()):
        # An older export, perhaps with names, must not pass for part of this one.
        raise HdmError(f"{out} is a folder with files in it. Give a new name.")
    if project.lead:
        upkeep.catch_up(project)
    with tempfile.TemporaryDirectory(prefix=".exporting-", dir=out.parent) as scratch:
        with gathered(project, kind, scope, result) as data:
            try:
                exporter.write(data, draft := Path(scratch, out.name))
            except (HdmError, OSError):
                raise
            except Exception as error:
                raise HdmError(f"The exporter {exporter.name} failed. {registry.blame(error)}") from error
        if not draft.exists():
            raise HdmError(f"The exporter {exporter.name} wrote nothing.")
        if out.is_dir() and draft.is_dir():
            out.rmdir()
        draft.replace(out)
    return result


@contextmanager
def gathered(project: Project, kind: str, scope: Scope, result: Exported | None = None) -> Iterator[Export]:
    """`result` learns how much of the project was taken."""
    tally = result or Exported(Path())
    with project.reading() as tx:
        ledger = Ledger(State(project, tx), advising.find_keys(tx, scope.cases) or None)
        if not (project.lead or (kind == "reads" and fold(scope.reader) == fold(project.actor))):
            raise HdmError("On a server, a reader exports only their own reads of cases that they name.")
        decisions = assess(ledger) if kind == "decisions" else None
        if decisions:
            tally.left_out = _undecided(decisions, scope)

        def table() -> Table:
            found = tabling.table(ledger, kind, scope, decisions)
            tally.number, tally.noun = len(found.rows), "row"
            return found

        def records() -> list[CaseRecord]:
            found = _records(ledger, kind, scope)
            tally.number, tally.noun = len(found), "case"
            return found

        def quality() -> list[Section]:
            from hdm_desktop.workflow import reporting

            return reporting.quality(project)

        def left_out(number: int, why: str) -> None:
            tally.number -= number
            tally.left_out[why] += number

        yield Export(kind, project.task, scope, project.synthetic, table, records, quality, left_out)


def _undecided(found: Assessment, scope: Scope) -> Counter[str]:
    """The cases that an export of decisions leaves out, so that the numbers add up to the project's."""
    whys = {Action.SETTLED: "closed as unreadable", Action.ADJUDICATE: "still in doubt"}
    return Counter(
        whys.get(action, "still to be read")
        for action, exported in zip(found.actions, tabling.exported(found, scope).tolist(), strict=True)
        if not exported
    )


def _choose(kind: str, format_: str, out: Path) -> Exporter:
    offered = formats(kind)
    for exporter in offered:
        if (
            exporter.name == format_.lower()
            if format_
            else exporter.ending and exporter.ending == out.suffix.lower()
        ):
            return exporter
    names = listing([f"{e.name} ({e.ending})" if e.ending else e.name for e in offered], "or", 30)
    raise HdmError(
        f'"{format_ or out.name}" names no format for {kind}. Give --format or an ending: {names}.'
        + registry.safe_mode_note()
    )


def _refuse_our_own(project: Project, out: Path) -> None:
    def own_files() -> Iterator[Path]:
        yield from (project.folder / name for name in (STORE_FILE, TASK_FILE, SERVER_FILE))
        with project.reading() as tx:
            images = [row.file.path for row in cases.load_images(tx)]
        yield from (Path(path) for path in images if path.endswith(out.name))

    if any(own.exists() and out.samefile(own) for own in own_files()):
        raise HdmError(f"{out} belongs to the project, and is never overwritten.")


def _records(ledger: Ledger, kind: str, scope: Scope) -> list[CaseRecord]:
    places, reads, images = (
        tabling.of_reader(ledger, ledger.latest, scope),
        defaultdict(list),
        defaultdict(list),
    )
    for place, read in zip(places, reading.signed_reads(ledger, places), strict=True):
        if read.answer.other or read.answer.note:
            other = tabling.other_finding(read.answer.other, scope)
            read = replace(
                read, answer=replace(read.answer, other=other, note=read.answer.note * scope.identified)
            )
        reads[ledger.reads[place].case].append(read)
    for row in cases.load_images(ledger.state.tx, ledger.only):
        images[row.case].append(row.file)
    found = []
    for case, (name, patient), advice in zip(
        ledger.cases, tabling.identities(ledger, scope), advising.advice_for(ledger), strict=True
    ):
        decided = advice.decision and (scope.everything or advice.route.action is Action.SETTLED)
        if decided if kind == "decisions" else reads[case.key]:
            if advice.decision and advice.decision.other:
                other = tabling.other_finding(advice.decision.other, scope)
                advice = replace(advice, decision=replace(advice.decision, other=other))
            own = tuple(images[case.key]), tuple(reads[case.key])
            found.append(CaseRecord(case.id, name, patient, *own, replace(advice, case=name)))
    return found
