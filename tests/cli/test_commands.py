import json
import sys

import pytest

from hdm_desktop.cli.main import main
from hdm_desktop.domain.errors import HdmError
from hdm_desktop.models import catalogue
from hdm_desktop.workflow import demo
from tests import worlds


@pytest.fixture
def hdm(monkeypatch, capsys):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["hdm", *map(str, arguments)])
        monkeypatch.delenv("HDM_DEBUG", raising=False)
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return (
            [json.loads(line) for line in out.splitlines()]
            if "--json" in arguments
            else err
            if status
            else out
        )

    return run


def test_advice_and_profiles_have_the_public_keys_and_move_with_a_read(hdm, make):
    project = make(worlds.CELLS)
    made = worlds.calibrated(project)
    everything = hdm("advise", project.folder, "--json")
    assert [line["case"] for line in everything] == made.names
    assert {"case", "set", "not_ruled_out", "route", "decision"} <= everything[0].keys()
    case = next(line for line in everything if line["route"]["action"] == "confirm")
    (after,) = hdm(
        "sign", project.folder, case["case"], "--reader", "ana", "--label", case["set"][0], "--json"
    )
    assert (after["route"]["action"], after["decision"]["labels"]) == ("settled", case["set"])
    ana = hdm("readers", project.folder, "--json")[0]
    assert (ana["reader"], ana["reads"], ana["aided"]["reads"], tuple(ana["labels"])) == (
        "ana",
        301,
        1,
        worlds.CELLS.labels,
    )


def test_a_failure_is_one_line_and_a_non_zero_exit(hdm, tmp_path):
    hdm("new", tmp_path / "p", "--task", "blood")
    failures = {
        "already a project": ("new", tmp_path / "p", "--task", "chest"),
        "not a project": ("advise", tmp_path),
        'no case "x"': ("advise", tmp_path / "p", "x"),
        "No such file": ("import", "reads", tmp_path / "p", tmp_path / "none.csv"),
        "No model": ("score", tmp_path / "p"),
        "neither a command nor a path": ("advize",),
    }
    for cause, arguments in failures.items():
        message = hdm(*arguments, status=1)
        assert cause in message
        assert message.count("\n") == 1


def test_with_no_display_the_demo_prints_advice_from_the_real_models(hdm, tmp_path, monkeypatch):
    try:
        for spec in ("dinov2-small", catalogue.DEMO_VLM):
            catalogue.fetch(spec)
    except HdmError as error:
        pytest.skip(str(error))
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    assert "set: " in hdm("demo", tmp_path / "demo", *["--no-window"] * (sys.platform != "linux"))
    advice = hdm("advise", tmp_path / "demo", "--json")
    sets = [(line["set"], line["decision"]["labels"]) for line in advice[-100:] if line["set"] is not None]
    assert len(advice) == demo.CASES
    assert sum(len(flagged) for flagged, _ in sets) < 3 * len(sets), "the model has learnt the phantoms"
    (text,) = hdm("guide", tmp_path / "demo", "phantom-001", "--label", "pneumothorax", "--json")
    assert (text["label"], bool(text["for"]), bool(text["against"]), text["tokens"] > 5) == (
        "Pneumothorax",
        True,
        True,
        True,
    )
