"""The server in a process of its own, so that it shares no interpreter lock with what is measured."""

import contextlib
import http.client
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit


class Spawned(NamedTuple):
    url: str

    def stats(self):
        with contextlib.closing(http.client.HTTPConnection(urlsplit(self.url).netloc)) as connection:
            connection.request("GET", "/stats")
            return json.load(connection.getresponse())


@contextlib.contextmanager
def spawn(**switches):
    options = [f"--{name.replace('_', '-')}={json.dumps(value)}" for name, value in switches.items()]
    command = [sys.executable, "-m", "support.server", *options]
    tests = Path(__file__).parents[2]
    with subprocess.Popen(
        command, cwd=tests, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        yield Spawned(process.stdout.readline().strip())
