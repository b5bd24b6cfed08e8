"""`python -m hdm_desktop`, and the bundle's entry point."""

import sys

if __name__ == "__main__":
    if not (getattr(sys, "frozen", False) or sys.flags.safe_path):
        del sys.path[0]  # the current folder may be a work package, in which nothing is to be run
    from multiprocessing import freeze_support

    freeze_support()  # a frozen worker is this same program, started with other arguments
    from hdm_desktop.cli.main import main

    main()
