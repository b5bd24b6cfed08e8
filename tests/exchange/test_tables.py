import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.names import case_name
from hdm_desktop.exchange import sheets, tables
from hdm_desktop.exchange.task_file import presets, read_task, write_task
from tests.worlds import CELLS, CHEST

CLEAN = "case,reader,Effusion,Nodule,Pneumothorax\n007,Zoë,1,0,0\nb,Åsa,0,1,1\n"


def saved(folder, text, encoding="utf-8"):
    (folder / "t.csv").write_bytes(text.encode(encoding))
    return folder / "t.csv"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "Reads, spring\n\n" + CLEAN.replace("\n", "\n,,,,\n"),
        CLEAN.replace(",1", ", Yes").replace(",0", ",FALSE").replace("Effusion", " EFFUSION"),
        "Image ID,Reader ID,label\n007,Zoë,effusion\nb,Åsa,Nodule|Pneumothorax\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    table = tables.read_reads(saved(tmp_path, text, encoding), CHEST)
    assert (table.cases, table.readers, table.ticks.tolist()) == (
        ["007", "b"],
        ["Zoë", "Åsa"],
        [[1, 0, 0], [0, 1, 1]],
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("0,1,1", "0,,1"), 'line 3, column "Nodule": the cell is empty'),
        (CLEAN.replace("0,1,1", "0,2,1"), 'line 3, column "Nodule": "2"'),
        (CLEAN.replace("Nodule", "Nodual"), "no column for Nodule, but has Nodual"),
        (CLEAN + "c,Åsa,0,0,0,1\n", "line 4: more cells"),
        ("case,reader,label\na,x,Tumour\n", 'line 2, column "label": "Tumour" is not a label'),
        (CLEAN + "Total,all,1,1,1\n", "row of totals"),
        ("a,b\n1,2\n", 'no "case" column'),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place(tmp_path, text, cause):
    with pytest.raises(HdmError, match=cause):
        tables.read_reads(saved(tmp_path, text), CHEST)


def test_a_label_with_no_column_was_not_asked(tmp_path):
    assert tables.read_references(saved(tmp_path, "case,Nodule\na,1\n"), CHEST).ticks.tolist() == [
        [-1, 1, -1]
    ]


def test_scores_take_decimal_commas_and_refuse_what_is_no_number(tmp_path):
    text = "case;blast;red;white;platelet\na;0,5;0,25;2,5e-1;0\n"
    assert tables.read_scores(saved(tmp_path, text), CELLS).scores.tolist() == [[0.25, 0.25, 0, 0.5]]
    with pytest.raises(HdmError, match='"nan" is not a number'):
        tables.read_scores(saved(tmp_path, text.replace("0,5", "nan")), CELLS)


@given(st.lists(st.text("='+-@\"é,;a1 ", min_size=1).map(str.strip).filter(bool), min_size=1, max_size=5))
def test_any_name_survives_export_and_none_becomes_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("sheet") / "t.csv"
    sheets.write_sheet(path, [["case", "n"], *([name, 1] for name in names)], ",")
    sheet = sheets.read_sheet(path)
    assert sheet.names("case") == names
    assert not any(row[0][0] in "=+-@" for row in sheet.rows)


def test_the_published_nih_table_holds_the_same_reads_as_the_clean_one(shared_data):
    task = read_task(shared_data / "nih" / "task.toml")
    clean, published = (
        tables.read_reads(shared_data / "nih" / n, task) for n in ("reads.csv", "reads-as-published.csv")
    )
    assert list(map(case_name, published.cases)) == clean.cases
    assert np.array_equal(published.ticks, clean.ticks)


def test_a_task_survives_being_written_and_a_misspelt_setting_is_named(tmp_path):
    chest = read_task(presets()["chest"])
    write_task(tmp_path / "task.toml", chest)
    assert read_task(tmp_path / "task.toml") == chest
    assert (len(chest.labels), chest.critical) == (13, ("Pneumothorax",))
    assert (
        read_task(saved(tmp_path, 'name = "x"\rkind = "multi-label"\rlabels = ["a"]\rAlpha = 0,05')).alpha
        == 0.05
    )
    with pytest.raises(HdmError, match="Unknown setting alhpa"):
        read_task(saved(tmp_path, 'Name = "x"\nkind = "Multi Label"\nlabels = ["a"]\nalhpa = 0.2'))


@given(st.text("€éÅ±胸Жa1", min_size=1))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, name):
    path = saved(tmp_path_factory.mktemp("sheet"), f"case,n\n{name},1\n")
    assert sheets.read_sheet(path).names("case") == [name]
