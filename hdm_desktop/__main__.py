"""`python -m hdm_desktop`, and the bundle's entry point."""

from multiprocessing import freeze_support

if __name__ == "__main__":
    freeze_support()  # a frozen worker is this same program, started with other arguments
    from hdm_desktop.cli.main import main

    main()
