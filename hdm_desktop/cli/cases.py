"""Commands about cases: advice, guidance and signing."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hdm_desktop.cli import shell
from hdm_desktop.cli.shell import AsJson, ProjectPath
from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, Origin, Outcome
from hdm_desktop.domain.task import NO_FINDING
from hdm_desktop.domain.words import fold, listing, percent

if TYPE_CHECKING:
    from hdm_desktop.workflow.project import Project

app = typer.Typer()
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="L", help="May be given more than once.")
]


def say_advice(advice: Advice, as_json: bool = False) -> None:
    if as_json:
        shell.say_json(advice.as_json())
        return
    route, decision = advice.route, advice.decision
    asked = f" (ask {', '.join(route.readers[:3])})" if route.readers else ""
    flagged = f"none. {advice.caveat}" if advice.flagged is None else ", ".join(advice.flagged) or "empty"
    lines = [f"{advice.case}: {route.action}{asked}. {route.reason}", f"set: {flagged}"]
    if advice.not_ruled_out:
        lines.append(f"not ruled out: {', '.join(advice.not_ruled_out)}")
    if decision:
        lines.append(f"best answer: {decision} ({percent(decision.probability)})")
    shell.say("\n  ".join(lines))


@app.command()
def advise(
    folder: ProjectPath,
    cases: Annotated[list[str] | None, typer.Argument(metavar="[CASE...]")] = None,
    eligible: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Who may be asked for which case.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the set, route and decision of some cases, or of all."""
    from hdm_desktop.workflow import advising, promise

    with shell.opened(folder) as project:
        for advice in advising.advise(project, cases or (), eligible):
            say_advice(advice, as_json)
        if warning := promise.warning(project):
            shell.note(warning)


@app.command()
def guide(
    folder: ProjectPath,
    cases: Annotated[list[str], typer.Argument(metavar="CASE...")],
    labels: Labels = None,
    as_json: AsJson = False,
) -> None:
    """Print the arguments for and against each flagged label, or the labels named."""
    from hdm_desktop.workflow import advising, guiding, modelling

    with shell.opened(folder) as project, shell.worker() as worker:
        shell.note(f"Generated and unverified. {modelling.models(project).guide_warning}".strip())
        for advice in list(_advice(project, cases)):
            if advice is None:
                raise HdmError("Give your own answer on a blind case first.")
            if not (wanted := labels or guiding.labels_to_argue(advice)):
                shell.note(f"{advice.case} has no flagged label. Name one with --label.")
            key = advising.find_case(project, advice.case)
            final = {text.label: text for text in guiding.guide(project, worker, key, wanted)}
            for text in final.values():
                if as_json:
                    sides = {"for": text.in_favour, "against": text.against}
                    shell.say_json({"case": advice.case, "label": text.label, **sides, "tokens": text.tokens})
                else:
                    shell.say(
                        f"{advice.case}: {text.label}\n  for: {text.in_favour}\n  against: {text.against}"
                    )


def _advice(project: "Project", names: list[str]) -> Iterator[Advice | None]:
    """The lead's view or, for a reader on a server, what their window would show."""
    from hdm_desktop.workflow import advising, reading

    if project.lead:
        return advising.advise(project, names)
    return (reading.open_case(project, advising.find_case(project, name)).advice for name in names)


def _answer(labels: list[str] | None, outcome: Outcome, other: str | None) -> Answer:
    if not (labels or other) and outcome is Outcome.ANSWERED:
        raise HdmError(f'Give each label with --label, or --label "{NO_FINDING}".')
    normal = fold(NO_FINDING) in map(fold, labels or ())
    if normal and len(labels or ()) > 1:
        raise HdmError(f'"{NO_FINDING}" goes with no other label.')
    return Answer(() if normal else tuple(labels or ()), outcome, other=other or "")


@app.command()
def sign(
    folder: ProjectPath,
    case: str,
    labels: Labels = None,
    reader: Annotated[str | None, typer.Option(help="By default, whoever is logged in.")] = None,
    outcome: Outcome = Outcome.ANSWERED,
    other: Annotated[str, typer.Option(metavar="TEXT", help="A finding that no label names.")] = "",
    unaided: Annotated[bool, typer.Option("--unaided", help="The reader has seen no advice on it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Sign a read, and print the case's new advice."""
    from hdm_desktop.workflow import advising, signing, team

    with shell.opened(folder, changes=True) as project:
        signer, key = project.acting_as(reader or project.actor), advising.find_case(project, case)
        answer, members = _answer(labels, outcome, other), [member.name for member in team.members(project)]
        if members and fold(signer.actor) not in map(fold, members):
            shell.note(
                f"{signer.actor} is new here. Signing puts them on the team, beside {listing(members)}."
            )
        if advice := signing.sign(signer, key, answer, None if unaided else next(_advice(project, [case]))):
            say_advice(advice, as_json)


@app.command()
def adjudicate(
    folder: ProjectPath,
    case: str,
    labels: Labels = None,
    unreadable: Annotated[bool, typer.Option("--unreadable", help="Close the case with no answer.")] = False,
    confirmed: Annotated[bool, typer.Option("--confirmed", help="It comes from CT or pathology.")] = False,
    other: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="A finding that no label names. Beside labels, by default the readers'."
        ),
    ] = None,
) -> None:
    """Settle a case with a reference."""
    from hdm_desktop.workflow import adjudicating, advising

    answer = _answer(labels, Outcome.UNREADABLE if unreadable else Outcome.ANSWERED, other)
    with shell.opened(folder, changes=True) as project:
        key = advising.find_case(project, case)
        if other is None and answer.labels:
            answer = replace(answer, other=adjudicating.other_finding(project, key))
        adjudicating.set_reference(
            project, key, answer, Origin.CONFIRMED if confirmed else Origin.ADJUDICATED
        )
        for advice in advising.advise(project, [case]):
            say_advice(advice)
