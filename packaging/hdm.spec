# One folder that holds the window, the command line and the worker. Build: python3 bootstrap.py bundle
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from hdm_desktop.models.catalogue import FAMILIES
from hdm_desktop.workflow.doctor import LIBRARIES

package = Path(SPECPATH).parent / "hdm_desktop"

# transformers imports its models by name, imagecodecs its codecs, and pydicom its decoders.
hidden = collect_submodules("hdm_desktop") + collect_submodules("pydicom.pixels")
hidden += ["sentencepiece", "google.protobuf"]
hidden += [f"imagecodecs._{codec}" for codec in ("shared", "shared_cython", "jpeg8", "ljpeg", "jpegsof3", "jpegls", "jpeg2k")]
for family in (*FAMILIES, "auto"):
    hidden += collect_submodules(f"transformers.models.{family}")

# Alembic reads migrations as source files.
datas = [
    (str(package / "resources"), "hdm_desktop/resources"),
    (str(package / "store" / "migrations"), "hdm_desktop/store/migrations"),
]
datas += collect_data_files("kernels")
for library in LIBRARIES:
    datas += copy_metadata(library)

# These may be installed for benchmarks or as extras, and transformers would draw them in.
UNUSED = ["accelerate", "bitsandbytes", "onnx", "onnxruntime", "openvino"]

analysis = Analysis(
    [str(package / "__main__.py")],
    pathex=[str(package.parent)],
    hiddenimports=hidden,
    datas=datas,
    excludes=["tkinter", "pytest", "hypothesis", "mypy", "sklearn", "mapie", "matplotlib", "pandas", "IPython", "pyarrow", "nltk"] + UNUSED,
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="hdm")
COLLECT(program, analysis.binaries, analysis.datas, name="hdm-desktop")
