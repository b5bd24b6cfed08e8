"""torchxrayvision's `models` module alone.

The package as a whole imports torchvision, pandas and scikit-image for its data sets. Its DenseNets use none of
them, and torchvision does not load beside every build of torch.
"""

import importlib
import importlib.util
import sys
import warnings
from functools import cache
from types import ModuleType
from typing import Any

PACKAGE, HEADS = "torchxrayvision", 18


@cache
def models() -> Any:
    if PACKAGE in sys.modules:
        return importlib.import_module(f"{PACKAGE}.models")
    if (spec := importlib.util.find_spec(PACKAGE)) is None:
        raise ModuleNotFoundError(f"{PACKAGE} is not installed")
    datasets = ModuleType(f"{PACKAGE}.datasets")
    vars(datasets)["default_pathologies"] = [""] * HEADS  # only its length is read
    sys.modules.update({PACKAGE: importlib.util.module_from_spec(spec), datasets.__name__: datasets})
    unused = [name for name in ("torchvision", "skimage") if name not in sys.modules]
    sys.modules.update({name: ModuleType(name) for name in unused})
    try:
        with warnings.catch_warnings():  # it would switch all warnings off
            return importlib.import_module(f"{PACKAGE}.models")
    finally:
        for name in unused:
            del sys.modules[name]
