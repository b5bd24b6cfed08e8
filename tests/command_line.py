"""The command line, run in this process, and what it writes."""

import csv
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from itertools import count
from unittest import mock

from hdm_desktop.cli.main import main

_FILES = count()


def run(*arguments):
    """The exit status, and what went to stdout and to stderr."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["hdm", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as ended:
            return ended.code, out.getvalue(), err.getvalue()
    return 0, out.getvalue(), err.getvalue()


def hdm(*arguments):
    """All that a command says. It must succeed."""
    status, out, err = run(*arguments)
    assert not status, err
    return err + out


def refused(*arguments):
    status, out, err = run(*arguments)
    assert status == 1, out + err
    return out + err


def advice(folder, *cases):
    return {
        line["case"]: line
        for line in map(json.loads, run("advise", folder, *cases, "--json")[1].splitlines())
    }


def table(folder, text):
    (path := folder.parent / f"typed{next(_FILES)}.csv").write_text(text)
    return path


def exported(folder, what, *options):
    hdm("export", what, folder, out := folder.parent / f"exported{next(_FILES)}.csv", *options)
    with out.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))
