#!/usr/bin/env python3
"""Build the bundle's folder and archive in dist/, in a virtual environment of their own under build/."""

import argparse
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import bootstrap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flavour", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument(
        "--torch-index", metavar="URL", help="the package index that has this flavour of torch"
    )
    parser.add_argument("--model", action="append", default=[], metavar="SPEC", help="a model to put inside")
    chosen = parser.parse_args()
    bootstrap.install_system_libraries(needed=True)
    environment = bootstrap.ROOT / "build" / f"venv-{chosen.flavour}"
    bootstrap.install(
        environment, "bundle", ["--index-url", chosen.torch_index, "torch"] * bool(chosen.torch_index)
    )
    python = bootstrap.programs(environment) / "python"
    cuda = subprocess.check_output([python, "-c", "import torch; print(torch.version.cuda or '')"]).strip()
    if bool(cuda) != (chosen.flavour == "cuda"):
        sys.exit(
            f"The torch in {environment} is no {chosen.flavour} build. Delete that folder, and give --torch-index."
        )
    bootstrap.run(python, "packaging/assemble.py", chosen.flavour, *chosen.model)


if __name__ == "__main__":
    main()
