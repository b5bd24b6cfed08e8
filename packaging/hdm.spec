# One folder whose one program is the window, the command line and the worker. packaging/build.py runs this.
import re
import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

from hdm_desktop.hooks.registry import GROUP
from hdm_desktop.models.catalogue import FAMILIES
from hdm_desktop.workflow.doctor import LIBRARIES

root = Path(SPECPATH).parent
package, work = root / "hdm_desktop", Path(workpath)

# These are imported by name: transformers' models, the codecs, the dialects, matplotlib's formats and plugins.
hidden = collect_submodules("hdm_desktop") + collect_submodules("PIL", lambda name: "Qt" not in name and "tk" not in name.lower())
hidden += collect_submodules("pydicom", lambda name: ".benchmarks" not in name)
hidden += ["sentencepiece", "google.protobuf", "psycopg_binary", "sqlalchemy.dialects.postgresql"]
hidden += ["matplotlib.backends.backend_svg", "torchxrayvision.models"]
hidden += [f"imagecodecs._{codec}" for codec in ("shared", "shared_cython", "jpeg8", "ljpeg", "jpegsof3", "jpegls", "jpeg2k")]
for family in (*FAMILIES, "auto"):
    hidden += collect_submodules(f"transformers.models.{family}")

# Users' plugins get the standard library, less what is under the GPL (readline, gdbm) or is no use to them.
LEFT_OUT = {"readline", "_gdbm", "_dbm", "tkinter", "_tkinter", "turtle", "turtledemo", "idlelib", "antigravity", "this"}
LEFT_OUT |= {"curses", "_curses", "_curses_panel", "ensurepip", "lib2to3", "pydoc_data", "test", "nis", "distutils"}
hidden += sorted(name for name in sys.stdlib_module_names - LEFT_OUT if not name.startswith("_") and find_spec(name))
for name in ("email", "xml", "http", "urllib", "logging", "concurrent", "wsgiref", "xmlrpc", "html", "json", "ctypes"):
    hidden += collect_submodules(name)

datas = [(str(package / "resources"), "hdm_desktop/resources"), (str(package / "store" / "guard.sql"), "hdm_desktop/store")]
datas += [(str(package / "store" / "migrations"), "hdm_desktop/store/migrations")]  # Alembic reads these as source
datas += collect_data_files("kernels") + collect_data_files("highdicom")
plugins = metadata.entry_points(group=GROUP)
hidden += [name for plugin in plugins for name in collect_submodules(plugin.module)]
for library in (*LIBRARIES, *(plugin.dist.name for plugin in plugins)):
    datas += copy_metadata(library)

analysis = Analysis(
    [str(package / "__main__.py")],
    pathex=[str(root)],
    hiddenimports=hidden,
    datas=datas,
    hooksconfig={"matplotlib": {"backends": ["Agg", "pdf", "svg"]}},
    excludes=[*LEFT_OUT - {"distutils"}, "torchxrayvision.baseline_models", "torchxrayvision.datasets", "pip"],
)

UNUSED = re.compile(
    r"torch/(test|include|share)/|torch/bin/(?!torch_shm_manager)|torch/lib/lib\w*(test|backend_with)"
    r"|PySide6/(Qt/)?translations/|Qt6?(Qml|Quick|Pdf|VirtualKeyboard|EglF[Ss])|eglfs|egldeviceintegrations"
    r"|plugins/(tls|networkinformation|generic)/|libq(gtk3|vnc|linuxfb|pdf|tiff|webp|vkkhrdisplay|minimalegl)"
    r"|^libcudart\.so$|^lib(gbm|gtk|gdk|cairo|pango|atk|atspi|epoxy|pixman|harfbuzz|thai|datrie|fribidi|graphite)"
    r"|pydicom/data/(test|charset)_files/|mpl-data/(sample_data|images)/|/__pycache__/"
)


def needed(entries):
    """Less those that match, and the links to them."""
    paths = lambda name, source, kind: [name, source] if kind == "SYMLINK" else [name]
    return [entry for entry in entries if not any(UNUSED.search(Path(path).as_posix()) for path in paths(*entry))]


def stripped(name, source, kind):
    """Only the largest, since stripping breaks some of the libraries that wheels have patched."""
    if sys.platform == "linux" and kind != "SYMLINK" and re.search(r"libtorch_(cpu|python)|libpython|lib-dynload", name):
        subprocess.run(["strip", "--strip-unneeded", "-o", small := str(work / Path(name).name), source], check=True)
        return name, small, kind
    return name, source, kind


# Hooks also pick up whatever CUDA toolkit the building machine has. A CUDA build of torch brings its own.
binaries = needed(entry for entry in analysis.binaries if "/cuda" not in entry[1].replace(sys.prefix, "").partition("site-packages")[0])
datas = needed(analysis.datas)
sources = [source for _, source, kind in (*analysis.pure, *binaries, *datas) if source and kind != "SYMLINK"]
(work.parent / "collected.txt").write_text("\n".join(sources), "utf-8")
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    exclude_binaries=True,
    name="hdm",
    icon={"win32": str(root / "build" / "hdm.ico"), "darwin": str(root / "build" / "hdm.icns")}.get(sys.platform),
    hide_console="hide-early" if sys.platform == "win32" else None,  # when started from a shortcut, not a terminal
)
COLLECT(program, [stripped(*entry) for entry in binaries], datas, name="hdm-desktop")
