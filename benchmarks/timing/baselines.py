"""What someone would write instead, each as a whole program. They check nothing and keep nothing current."""

import sys


def python(code: str, *arguments: object) -> list[object]:
    return [sys.executable, "-c", f"import sys\na = sys.argv[1:]\n{code}", *arguments]


IMPORTS = "import numpy, sqlalchemy"
LOAD = """
import pandas, sqlite3
pandas.read_csv(a[0]).to_sql("rows", sqlite3.connect(a[1]), if_exists="replace")
"""
SAVE = """
import pandas
table = pandas.read_csv(a[0])
if a[1].endswith("xlsx"): table.to_excel(a[1], engine="openpyxl")
elif a[1].endswith("jsonl"): table.to_json(a[1], orient="records", lines=True)
else: table.to_csv(a[1])
"""
BACKUP = "import sqlite3; sqlite3.connect(a[0]).backup(sqlite3.connect(a[1]))"
HEADERS = """
import hashlib, pathlib, pydicom
for path in pathlib.Path(a[0]).iterdir():
    hashlib.sha256(path.read_bytes()), pydicom.dcmread(path, stop_before_pixels=True)
"""
SCORE = """
import pathlib, pydicom, torch, transformers
from PIL import Image
kinds = transformers.AutoImageProcessor, transformers.AutoModel
processor, model = (kind.from_pretrained("facebook/dinov2-small", local_files_only=True) for kind in kinds)
for path in pathlib.Path(a[0]).iterdir():
    image = Image.fromarray((pydicom.dcmread(path).pixel_array >> 4).astype("uint8")).convert("RGB")
    with torch.no_grad(): model(**processor(image, return_tensors="pt"))
"""
