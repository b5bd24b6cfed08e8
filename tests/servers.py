"""Real PostgreSQL and Orthanc servers on loopback, each in a temporary folder."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import psycopg
import pytest
from psycopg import sql

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def program(name, *places):
    """CI installs the servers, so there a missing one is a failure."""
    if not (found := shutil.which(name, path=os.pathsep.join([*map(str, places), os.environ["PATH"]]))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def certificate(folder, name="server"):
    """A self-signed one for 127.0.0.1. Returns its file and its key's."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
    how = ["-addext", f"subjectAltName=IP:{HOST}", "-out", files[0], "-keyout", files[1]]
    subprocess.run([program("openssl"), *request, *how], check=True, capture_output=True)
    return files


class Server:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Postgres(Server):
    password = "correct horse"

    def __init__(self, tls=False, durable=False):
        self._bin = Path(
            program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        ).parent
        self.folder, self.port, self._names = Path(tempfile.mkdtemp(prefix="hdm-pg-")), free_port(), count()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        (self.folder / "password").write_text(self.password)
        settings = {
            "port": self.port,
            "listen_addresses": HOST,
            "unix_socket_directories": "",
            "fsync": durable,
        }
        if tls:
            self.authority, key = certificate(self.folder)
            settings |= {"ssl": "on", "ssl_cert_file": self.authority, "ssl_key_file": key}
        for path in (self.folder, *self.folder.iterdir()) if self._user else ():
            shutil.chown(path, self._user)
        self._run(
            "initdb", "-U", "admin", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-sync"
        )
        with (self.folder / "data" / "postgresql.conf").open("a") as stream:
            stream.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self):
        self._run("pg_ctl", "start", "-l", "log")

    def stop(self):
        """With no checkpoint, as in a crash."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    def connect(self, role="admin", database="postgres", **how):
        where = {"host": HOST, "port": self.port, "dbname": database, "options": "-c search_path=hdm"}
        return psycopg.connect(user=role, password=self.password, **where, **{"autocommit": True} | how)

    def add_role(self, role):
        with self.connect() as admin:
            if not admin.execute("SELECT FROM pg_roles WHERE rolname = %s", [role]).rowcount:
                admin.execute(
                    sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(sql.Identifier(role), self.password)
                )

    def add_database(self):
        """Its address, for the role `owner`, who is no superuser."""
        self.add_role("owner")
        with self.connect() as admin:
            admin.execute(f"CREATE DATABASE {(name := f'project{next(self._names)}')} OWNER owner")
        return f"postgresql://owner@{HOST}:{self.port}/{name}"

    def _run(self, name, *arguments):
        command = [self._bin / name, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


class Orthanc(Server):
    """It wants a password on the web, and knows only the AE title HDM."""

    user, password = "radiology", "p\N{LATIN SMALL LETTER A WITH DIAERESIS}ss word"

    def __init__(self, tls=False, **settings):
        self._program, self.folder = (
            program("Orthanc", "/usr/sbin"),
            Path(tempfile.mkdtemp(prefix="hdm-orthanc-")),
        )
        self.web_port, self.dicom_port, self.move_port = free_port(), free_port(), free_port()
        self._tls_port = free_port() if tls else 0
        self.web = f"http{'s' * tls}://{HOST}:{self._tls_port or self.web_port}/dicom-web"
        self.dimse = f"dicom{'s' * tls}://ARCHIVE@{HOST}:{self.dicom_port}"
        us = {"AET": "HDM", "Host": HOST, "Port": self.move_port, "UseDicomTls": tls}
        settings |= {"HttpPort": self.web_port, "DicomPort": self.dicom_port, "DicomAet": "ARCHIVE"}
        settings |= {"AuthenticationEnabled": True, "RegisteredUsers": {self.user: self.password}}
        settings |= {
            "DicomModalities": {"hdm": us},
            "DicomAlwaysAllowStore": False,
            "DicomAlwaysAllowEcho": False,
        }
        settings |= {
            "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
            "DicomWeb": {"Enable": True},
        }
        settings |= {"DefaultEncoding": "Utf8", "SyncStorageArea": False}
        if tls:
            self.authority, key = certificate(self.folder)
            (both := self.folder / "both.pem").write_text(key.read_text() + self.authority.read_text())
            self.certificate = both
            settings |= {"DicomTlsEnabled": True}
            settings |= {"DicomTlsCertificate": str(self.authority), "DicomTlsPrivateKey": str(key)}
            settings |= {"DicomTlsTrustedCertificates": str(self.authority)}
        (self.folder / "orthanc.json").write_text(json.dumps(settings))

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        commands = [[self._program, "orthanc.json"]]
        if (
            self._tls_port
        ):  # Debian 12's Orthanc crashes on its own HTTPS, so it gets a front, as in most hospitals
            front = f"OPENSSL-LISTEN:{self._tls_port},bind={HOST},fork,reuseaddr,verify=0,cert=both.pem"
            commands.append([program("socat"), front, f"TCP:{HOST}:{self.web_port}"])
        self._processes = [subprocess.Popen(command, cwd=self.folder, **quiet) for command in commands]
        for _ in range(300):
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.web_port)) == 0:
                    return
            time.sleep(0.05)
        raise RuntimeError("Orthanc did not start")

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def rest(self, path, data=None):
        """Orthanc's own interface, which the product never uses."""
        import requests

        with requests.Session() as session:
            session.trust_env, session.auth = False, (self.user.encode(), self.password.encode())
            url, trusted = self.web.replace("dicom-web", path), str(getattr(self, "authority", ""))
            reply = session.request("GET" if data is None else "POST", url, data=data, verify=trusted or True)
        reply.raise_for_status()
        return reply
