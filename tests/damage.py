"""Ways to damage a store, and to see what is in one without the program's help."""

import sqlite3
from contextlib import closing

PAGE = 4096


def query(store, statement):
    with closing(sqlite3.connect(store)) as raw:
        return raw.execute(statement).fetchall()


def rows(store, table):
    return set(query(store, f"SELECT * FROM {table}"))


def root(store, name):
    return query(store, f"SELECT rootpage FROM sqlite_master WHERE name = '{name}'")[0][0]


def pages_holding(store, text):
    content = store.read_bytes()
    return [1 + at // PAGE for at in range(0, len(content), PAGE) if text.encode() in content[at : at + PAGE]]


def overwrite(store, *pages, content=b"\xa5" * PAGE, offset=0):
    with store.open("rb+") as stream:
        for page in pages:
            stream.seek((page - 1) * PAGE + offset)
            stream.write(content)
