import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.hooks import registry
from hdm_desktop.models.worker import Worker
from hdm_desktop.workflow import advising, exporting, guiding, modelling, scoring
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds

START = "from hdm_desktop.plugin import *\n"
BROKEN = {
    "syntax.py": "def",
    "quits.py": "raise SystemExit(3)",
    "raises.py": START + "@hook\ndef hdm_scorers(): 1 / 0",
    "typo.py": START + "@hook\ndef hdm_scorer(): return []",
    "folder/stray.py": "",
    "unmarked.py": "def hdm_scorers(): return []",
    "wrong.py": START + "@hook\ndef hdm_writers(): return ['a']",
    "usurper.py": START
    + "@hook\ndef hdm_exporters(): return [Exporter('new', '', print), Exporter('csv', '', print)]",
}


def documented():
    return re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs" / "plugins.md").read_text(), re.S
    )


def test_broken_plugins_are_named_and_skipped_whole_and_safe_mode_runs_none(install, monkeypatch):
    for name, code in BROKEN.items():
        install(name, code)
    install("good/__init__.py", "from .inner import *")
    install("good/inner.py", START + "@hook\ndef hdm_exporters(): return [Exporter('good', '', print)]")
    found = registry.plugins()
    assert sorted(problem.split()[2] for problem in found.broken) == sorted(
        name.partition("/")[0] for name in BROKEN
    )
    assert ("good" in found.exporters, "new" in found.exporters, found.exporters["csv"].about) == (
        True,
        False,
        "Table (CSV)",
    )
    monkeypatch.setenv(registry.SAFE_MODE, "1")
    registry.plugins.cache_clear()
    assert (registry.plugins().broken, registry.plugins().loaded, "csv" in registry.plugins().exporters) == (
        [],
        [],
        True,
    )


def test_the_examples_in_the_docs_score_guide_and_export(install, make, tmp_path, monkeypatch):
    for number, code in enumerate(documented()):
        install(f"example{number}.py", code)
    project = make(worlds.CHEST)
    Image.new("L", (9, 9), 51).save(tmp_path / "a.png")
    import_images(project, [tmp_path / "a.png"])
    modelling.choose_model(project, "bright"), modelling.choose_model(project, "echo", guidance=True)
    with closing(Worker()) as worker:
        scoring.score(project, worker)
        *_, text = guiding.guide(project, worker, advising.find_case(project, "a"), ["Nodule"])
    advice = worlds.advice(project, "a")
    assert (advice.scores, "does not score Nodule" in advice.caveat) == (
        {"Effusion": 0.2, "Pneumothorax": 0.8},
        True,
    )
    assert "9 x 9" in text.in_favour
    worlds.add_references(project, ["a"], [[1, 0, 0]])
    exporting.export(project, "decisions", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "a: Effusion\n"
    monkeypatch.setenv(registry.SAFE_MODE, "1")
    with closing(Worker()) as worker, pytest.raises(HdmError, match='"echo", but safe mode'):
        list(guiding.guide(project, worker, advising.find_case(project, "a"), ["Effusion"]))


def test_a_writer_or_exporter_that_misbehaves_is_an_error_and_stores_nothing(install, make, tmp_path):
    install("writer.py", documented()[1].replace("for _ in prompts", "for _ in prompts[1:]"))
    install("exporter.py", documented()[2].replace("case.name", "case.nme"))
    project = make(worlds.CHEST)
    import_images(project, [worlds.png(tmp_path / "a.png")])
    worlds.add_references(project, ["a"], [[1, 0, 0]])
    modelling.choose_model(project, "echo", guidance=True)
    with closing(Worker()) as worker, pytest.raises(HdmError, match="each of 2 prompts"):
        list(guiding.guide(project, worker, advising.find_case(project, "a"), ["Nodule"]))
    with pytest.raises(HdmError, match=r"lines failed.*exporter\.py, line 5"):
        exporting.export(project, "decisions", tmp_path / "out.txt")
    assert not (tmp_path / "out.txt").exists()


def test_nothing_in_a_project_runs_even_when_it_is_the_current_folder(make, tiny_encoder, tmp_path):
    project, trap = make(worlds.CHEST), f"open({str(tmp_path / 'ran')!r}, 'w')"
    import_images(project, [worlds.png(tmp_path / "a.png")])
    modelling.choose_model(project, str(tiny_encoder))
    (project.folder / "plugins").mkdir(), (info := project.folder / "trap-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: trap\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[hdm_desktop]\ntrap = trap\n")
    for name in ("trap.py", "plugins/trap.py", "multiprocessing.py", "typer.py", "torch.py"):
        (project.folder / name).write_text(trap)
    clean = {
        "env": {k: v for k, v in registry.os.environ.items() if k != "PYTHONSAFEPATH"},
        "cwd": project.folder,
    }
    assert b"Scored 1" in subprocess.check_output(
        [sys.executable, "-m", "hdm_desktop", "score", "."], **clean
    )
    assert not (tmp_path / "ran").exists()
