"""Every command and every action of the window, on a tiny project and a large one. See __main__.py."""
