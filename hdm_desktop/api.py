"""For notebooks: the sets, profiles and routes of the program itself, without Qt. See docs/python.md."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hdm_desktop.domain.advice import Advice
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.layout import Layout, Match, Scale
from hdm_desktop.domain.task import Kind, Routing, SetMethod, Task
from hdm_desktop.exchange.sheets import write_sheet
from hdm_desktop.exchange.tables import NOT_ASKED
from hdm_desktop.workflow import advising, calibrating, importing_tables, opening, profiling, promise
from hdm_desktop.workflow.project import Project

__all__ = ["Advice", "HdmError", "Study", "from_arrays", "open_project"]


class Study:
    """A project to ask questions of. Nothing here changes it."""

    def __init__(
        self, project: Project, scratch: ExitStack | None = None, order: tuple[str, ...] = ()
    ) -> None:
        self._project, self._scratch, self._order = project, scratch or ExitStack(), order
        self.labels = project.task.labels

    def advice(self, *cases: str) -> list[Advice]:
        """Each case's set, route and decision; by default those of all cases."""
        return list(advising.advise(self._project, cases or self._order))

    def sets(self, *cases: str) -> "np.ma.MaskedArray[Any, np.dtype[np.bool_]]":
        """(N, L) booleans. A row is masked where no guarantee holds."""
        found, shape = [advice.flagged for advice in self.advice(*cases)], (-1, len(self.labels))
        flags = np.array([[label in (flagged or ()) for label in self.labels] for flagged in found], bool)
        lacking = np.array([[flagged is None] * len(self.labels) for flagged in found], bool)
        return np.ma.MaskedArray(flags.reshape(shape), lacking.reshape(shape))

    def profiles(self) -> dict[str, dict[str, Any]]:
        """By reader, in the layout of `hdm readers --json`."""
        return {profile.reader.name: profile.as_json() for profile in profiling.profiles(self._project)}

    def promise(self) -> str:
        """What the sets promise, or what calibration lacks."""
        made = promise.promise(self._project)
        return f"{made.sentence} {made.warning}".strip()

    def close(self) -> None:
        self._project.close()
        self._scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_project(folder: str | Path) -> Study:
    return Study(opening.open_project(Path(folder)))


def from_arrays(
    labels: Sequence[str],
    scores: ArrayLike,
    references: ArrayLike,
    reads: Mapping[str, ArrayLike] | None = None,
    *,
    cases: Sequence[object] | None = None,
    patients: Sequence[object] | None = None,
    critical: Sequence[str] = (),
    alpha: float = 0.1,
    sets: str = "default",
    routing: str = "default",
    scale: str | None = None,
) -> Study:
    """A calibrated, temporary project. Cases keep the order of the rows.

    `scores` is (N, L). `references` and each reader's unaided `reads` are (N,) class numbers in a
    single-label task or (N, L) ticks in a multi-label one, with -1 or nan where there is no answer.
    """
    kind, values = Kind.SINGLE if np.ndim(references) == 1 else Kind.MULTI, np.asarray(scores, float)
    task = Task("Arrays", kind, tuple(labels), tuple(critical), alpha, 0, SetMethod(sets), Routing(routing))
    names = (
        [str(row).zfill(len(str(len(values)))) for row in range(len(values))]
        if cases is None
        else [*map(str, cases)]
    )
    owners = [""] * len(names) if patients is None else [*map(str, patients)]
    if (
        values.shape != (len(owners), len(labels))
        or len(owners) != len(names)
        or len(set(names)) < len(names)
    ):
        raise HdmError(
            "Give one row of scores, one distinct case and one patient for each case, and a column for each label."
        )
    tables: dict[str, list[list[object]]] = {
        "scores": [
            ["case", "patient", *labels],
            *([n, p, *row] for n, p, row in zip(names, owners, values.tolist(), strict=True)),
        ],
        "references": [["case", *labels], *_answers(task, names, references)],
        "reads": [
            ["reader", "case", *labels],
            *([who, *row] for who, a in (reads or {}).items() for row in _answers(task, names, a)),
        ],
    }
    layout = Layout(match=Match.NAME, scale=Scale(scale) if scale else None)
    with ExitStack() as scratch:
        folder = Path(scratch.enter_context(tempfile.TemporaryDirectory(prefix="hdm-")))
        scratch.callback((project := opening.create(folder, task)).close)
        for what, rows in tables.items():
            if len(rows) > 1:
                write_sheet(folder / f"{what}.csv", rows, ",")
                importing_tables.import_table(project, what, [folder / f"{what}.csv"], layout)
        calibrating.calibrate(project)
        return Study(project, scratch.pop_all(), tuple(names))


def _answers(task: Task, names: list[str], given: ArrayLike) -> list[list[object]]:
    """Rows of a table, for the cases that have any answer."""
    answers: NDArray[Any] = np.nan_to_num(np.asarray(given, float), nan=-1)
    shape, classes = ((len(names),), len(task.labels)) if task.single else ((len(names), len(task.labels)), 2)
    if answers.shape != shape or not np.isin(answers, range(-1, classes)).all():
        raise HdmError(f"References and reads must have shape {shape}, and hold -1 to {classes - 1}.")
    if task.single:
        answers = np.where(answers[:, None] < 0, -1, answers[:, None] == np.arange(classes))
    rows = zip(names, answers.astype(int).tolist(), strict=True)
    return [[name, *(NOT_ASKED if tick < 0 else tick for tick in row)] for name, row in rows if max(row) >= 0]
