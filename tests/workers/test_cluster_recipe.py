"""The manual's commands for a cluster open no port to other machines by accident."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import psutil

MANUAL = (Path(__file__).parents[2] / "docs/devices.md").read_text().replace("\\\n", "")
COMMANDS = re.findall(r"^dask .*", MANUAL, re.MULTILINE)


def listening(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
    sockets = [each for member in family for each in member.net_connections()]
    return [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]


def test_the_recipe_for_one_machine_listens_only_there(project):
    assert [line for line in COMMANDS if "--dashboard-address 127.0.0.1:" not in line] == []
    assert [line for line in COMMANDS[:2] if "--host 127.0.0.1" not in line] == []
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    started = []
    try:
        # The scheduler has a port of its own and a web server. A worker also has its nanny's port.
        for line, ports in zip(COMMANDS[:2], (2, 3), strict=True):
            words = line.replace("8786", port).replace("8787", "0").split()
            started.append(subprocess.Popen([sys.executable, "-m", *words], cwd=project.path))
            project.wait_for(lambda ports=ports: len(listening(started[-1])) >= ports)
        assert {address for process in started for address in listening(process)} == {"127.0.0.1"}
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait()
