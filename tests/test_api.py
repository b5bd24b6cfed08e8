import subprocess
import sys
from pathlib import Path

import pytest

from hdm_desktop import api
from tests import worlds


@pytest.mark.parametrize("task", [worlds.CHEST, worlds.CELLS], ids=["multi", "single"])
def test_arrays_give_what_a_project_of_the_same_tables_gives(make, task):
    project = make(task)
    made = worlds.calibrated(project, 200, 150, errors={"ana": 0})
    known = made.ticks.argmax(axis=1) if task.single else made.ticks.copy()
    known[150:] = -1
    arrays = api.from_arrays(
        task.labels, made.scores, known, {"ana": known}, cases=made.names, critical=task.critical
    )
    with arrays, api.open_project(project.folder) as stored:
        assert (arrays.advice(), arrays.profiles(), arrays.promise()) == (
            stored.advice(),
            stored.profiles(),
            stored.promise(),
        )
        assert arrays.sets()[150:][made.ticks[150:] == 1].mean() > 0.75


def test_rows_keep_their_order_and_bad_shapes_are_named():
    made = worlds.world(worlds.CELLS, 120, signal=9)
    truth, labels = made.ticks.argmax(axis=1), worlds.CELLS.labels
    with api.from_arrays(labels, made.scores, truth, cases=range(120, 0, -1)) as study:
        assert not (study.sets() & (made.ticks == 0)).any()
    with pytest.raises(api.HdmError, match="shape"):
        api.from_arrays(labels, made.scores, truth + 1)
    with pytest.raises(api.HdmError, match="one row"):
        api.from_arrays(labels, made.scores[:, :2], truth)


def test_it_loads_neither_qt_nor_torch():
    code = "import sys, hdm_desktop.api; print({'PySide6', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_example_in_the_docs_runs(capsys):
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text()
    exec(page.partition("```python")[2].partition("```")[0], {})
    assert capsys.readouterr().out.startswith("On average over patients")
