"""One case as one reader may see it."""

from dataclasses import dataclass

from hdm_desktop.decide.arrays import Ints
from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, ImageFile, Outcome, SignedRead
from hdm_desktop.models import catalogue
from hdm_desktop.store import answers, cases, drafts, pairs
from hdm_desktop.workflow import opinions, packing, patients, team
from hdm_desktop.workflow.advising import advice_for
from hdm_desktop.workflow.ledger import Ledger
from hdm_desktop.workflow.project import Project
from hdm_desktop.workflow.state import State

MOST_PRIORS = 20


@dataclass(frozen=True)
class CaseView:
    """One case as one reader may see it. While it is `blind` there is no advice in here at all."""

    key: int
    name: str
    images: tuple[ImageFile, ...]
    audit: bool
    blind: bool
    alone: bool
    advice: Advice | None
    own: Answer | None
    colleagues: tuple[SignedRead, ...]
    draft: Answer | None
    priors: tuple[ImageFile, ...]  # the patient's other images, newest first
    unscored: bool
    guide_note: str | None  # what must be said beside generated text; None with no guidance model


def case_images(project: Project, key: int) -> tuple[ImageFile, ...]:
    with project.reading() as tx:
        return tuple(row.file for row in cases.load_images(tx, [key]))


def open_case(project: Project, key: int) -> CaseView:
    """The case for the screen. If that shows advice, the actor's reads of it are aided from now on."""
    with project.reading() as tx:
        state = State(project, tx)
        ledger = Ledger(state, [key])
        reads = signed_reads(ledger)
        own = next((read.answer for read in reads if state.me and read.reader == state.me.name), None)
        blind = is_blind(ledger)
        revealing = own is not None and not blind
        colleagues = tuple(read for read in reads if revealing and state.me and read.reader != state.me.name)
        advice = None if blind else next(advice_for(ledger, as_unread=own is None))
        alone = all(reader == state.me for reader in state.readers if reader.active)
        guide, unscored = (
            state.model("guide"),
            ledger.opinions.caveats[0] == opinions.UNSCORED and project.lead and not project.package_of,
        )
        note = f"Generated and unverified. {catalogue.warning(guide)}".strip() if guide else None
        draft, images = drafts.load(tx, key, state.me.key) if state.me else None, cases.load_images(tx, [key])
        others = [case.key for case in patients.same_patient(tx, ledger.cases[0], MOST_PRIORS)]
        priors = [row.file for row in cases.load_images(tx, others) if row.case != key]
        telling = bool(advice and advice.scores) or bool(colleagues) or bool(revealing and ledger.origins[0])
    if telling:
        note_shown(project, key)
    return CaseView(
        key=key,
        name=ledger.cases[0].name,
        images=tuple(row.file for row in images),
        audit=bool(ledger.audit[0]),
        blind=blind,
        alone=alone,
        advice=advice,
        own=own,
        colleagues=colleagues,
        draft=packing.unpack(project, draft) if draft else None,
        priors=tuple(sorted(priors, key=lambda image: image.date, reverse=True)),
        unscored=unscored,
        guide_note=note,
    )


def is_blind(ledger: Ledger) -> bool:
    """Whether the actor must answer the ledger's one case before seeing any advice on it."""
    me = ledger.state.me
    outcomes = [read.outcome for read in ledger.reads if me and read.reader == me.key]
    # An audit case that was left unsure still needs an unaided answer.
    awaited = ledger.audit[0] and ledger.state.alone and ledger.origins[0] is None
    signed = any(outcome != Outcome.UNSURE or not awaited for outcome in outcomes)
    starter = me and pairs.load(ledger.state.tx, "starters", ledger.only, me.key)
    return not signed and bool(ledger.audit[0] or starter or ledger.state.settings.get("blind_first"))


def reveal(project: Project, key: int) -> None:
    """Call before showing the actor more of a model's output: never on a blind case, and it makes reads aided."""
    with project.reading() as tx:
        if is_blind(Ledger(State(project, tx), [key])):
            raise HdmError("Give your own answer on this case first.")
    note_shown(project, key)


def note_shown(project: Project, key: int) -> None:
    with project.reading() as tx:
        if (me := State(project, tx).me) and answers.shown_at(tx, key, me.key):
            return
    with project.adding() as tx:
        answers.note_shown(tx, [key], team.known_actor(project, tx).key)


def signed_reads(ledger: Ledger, places: Ints | None = None) -> list[SignedRead]:
    """The ledger's reads at these places; by default each reader's current one."""
    state, rows = ledger.state, (ledger.latest if places is None else places).tolist()
    details = answers.read_details(state.tx, [ledger.reads[at].key for at in rows])
    names, found, known = {reader.key: reader.name for reader in state.readers}, [], dict[object, Answer]()
    for read in (details[ledger.reads[at].key] for at in rows):
        same = read.key if read.sides or read.boxes else (read.present, read.outcome, read.other, read.note)
        if same not in known:  # most answers are one of a few
            known[same] = packing.unpack(state.project, read._mapping)
        found.append(SignedRead(names[read.reader], known[same], read.aided, read.id, read.at))
    return found
