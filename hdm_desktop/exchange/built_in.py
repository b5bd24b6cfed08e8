"""The built-in plugin of exporters. Each loads its libraries only when it is used."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from hdm_desktop.domain.exports import Export
from hdm_desktop.hooks.parts import Exporter
from hdm_desktop.hooks.registry import hook

_ANSWERS = ("decisions", "reads")


@hook
def hdm_exporters() -> list[Exporter]:
    return [
        Exporter("csv", "Table (CSV)", _later("table_formats", "write_csv"), ".csv"),
        Exporter("tsv", "Table with tabs (TSV)", _later("table_formats", "write_tsv"), ".tsv"),
        Exporter("xlsx", "Excel workbook", _later("table_formats", "write_xlsx"), ".xlsx"),
        Exporter("jsonl", "JSON Lines", _later("table_formats", "write_jsonl"), ".jsonl"),
        Exporter("coco", "Boxes (COCO)", _later("coco", "write"), ".json", _ANSWERS),
        Exporter("pdf", "PDF, a page for each case", _later("case_pages", "write"), ".pdf", _ANSWERS),
        Exporter(
            "sr", "DICOM SR, a file for each read", _later("structured_report", "write"), ".dcm", ("reads",)
        ),
        Exporter("html", "Web page with plots", _later("quality_page", "write"), ".html", ("report",)),
    ]


def _later(module: str, name: str) -> Callable[[Export, Path], None]:
    return lambda export, out: getattr(import_module(f"{__package__}.{module}"), name)(export, out)
