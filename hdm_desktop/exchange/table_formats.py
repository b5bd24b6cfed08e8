"""An export's table as CSV, TSV, xlsx or JSON Lines."""

import json
from pathlib import Path

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.exports import Export
from hdm_desktop.exchange.sheets import write_sheet

XLSX_ROWS = 1_048_575


def write_csv(export: Export, out: Path, separator: str = ",") -> None:
    table = export.table()
    write_sheet(out, [table.header, *table.rows], separator)


def write_tsv(export: Export, out: Path) -> None:
    write_csv(export, out, "\t")


def write_jsonl(export: Export, out: Path) -> None:
    table = export.table()
    with out.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(json.dumps(dict(zip(table.header, row, strict=True))) + "\n" for row in table.rows)


def write_xlsx(export: Export, out: Path) -> None:
    from xlsxwriter import Workbook  # slow to import

    table = export.table()
    if len(table.rows) > XLSX_ROWS:
        raise HdmError(
            f"A workbook holds at most {XLSX_ROWS:,} rows. Export these {len(table.rows):,} as CSV."
        )
    with Workbook(out, {"constant_memory": True, "tmpdir": out.parent}) as book:
        sheet = book.add_worksheet(export.kind)
        sheet.freeze_panes(1, 1)
        sheet.set_column(0, len(table.header) - 1, 16)
        for down, row in enumerate([table.header, *table.rows]):
            for across, cell in enumerate(row):
                if cell not in (
                    "",
                    None,
                ):  # by type, since `write` would take some text for a formula or a link
                    (sheet.write_string if isinstance(cell, str) else sheet.write_number)(down, across, cell)
