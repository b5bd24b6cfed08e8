"""Projects on a test server, and the people who sign in to them."""

import os
from contextlib import closing
from unittest import mock

from hdm_desktop.workflow import opening, pointing, sharing, team


class Department:
    def __init__(self, server):
        self.server, self._opened = server, []

    def move(self, project):
        sharing.move(project, self.server.add_database())
        return self.open(project.folder, "owner")

    def open(self, folder, role):
        with mock.patch.dict(os.environ, PGUSER=role):
            self._opened.append(opening.open_project(folder))
        return self._opened[-1]

    def admit(self, project, name, lead=False):
        """As a role that owns nothing."""
        self.server.add_role(name)
        sharing.set_login(project, name, name, lead)
        return self.open(project.folder, name)

    def member(self, project, name):
        """Someone on the team is a plain reader. Only a lead can be off it and join by signing."""
        if name == "lead":
            return self.open(project.folder, "owner")
        with closing(self.open(project.folder, "owner")) as owner:
            with owner.writing() as tx:
                reader = team.readers.ensure(tx, [name])[name]
            return self.admit(owner, reader.name, lead=not reader.active)

    def sql(self, project, role, **how):
        return self.server.connect(role, pointing.read(project.folder).server.dbname, **how)

    def close(self):
        for project in self._opened:
            project.close()
