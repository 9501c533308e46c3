"""Moves a released database to another device, as if it had been written there.

This states release 0.1.0's fingerprint, and must never follow a change in autotune's own: a
formula that gives other digests restarts every study that users have.
"""

import hashlib
import json
import os
import platform
import re
from pathlib import Path

import psutil

BUILD_VARIABLES = (
    "PYOPENCL_BUILD_OPTIONS",
    "POCL_EXTRA_BUILD_FLAGS",
    "POCL_WORK_GROUP_METHOD",
    "POCL_WORK_GROUP_SPECIALIZATION",
)
"""These would be part of a kernel's fingerprint, so the recorder and the tests unset them."""
NOWHERE = {
    "name": "Recorded device",
    "vendor": "Recorded vendor",
    "platform": "Recorded platform",
    "driver": "0",
    "limits": {"max_compute_units": 1},
}


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def host():
    """The device of a program."""
    info = Path("/proc/cpuinfo")
    model = info.exists() and re.search(r"^model name\s*:\s*(.+)", info.read_text(), re.MULTILINE)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return {
        "name": model[1] if model else platform.processor() or platform.machine(),
        "vendor": "",
        "platform": platform.system(),
        "driver": "",
        "limits": {"max_compute_units": cores, "global_mem_size": psutil.virtual_memory().total},
    }


def opencl_cpu(client):
    """The device of a kernel under `--device cpu`."""
    return next(device for device in client.json("devices") if device["type"] == "cpu")


def rehome(connection, home):
    """Only what names the machine changes; the digests of files and tables stay as released."""
    rows = connection.execute("SELECT id, parts, device, problem FROM searches").fetchall()
    for id, *columns in rows:
        parts, device, problem = map(json.loads, columns)
        before = _unit(device)
        limits = {name: home["limits"].get(name, old) for name, old in device["limits"].items()}
        device = {key: home.get(key, old) for key, old in device.items()} | {"limits": limits}
        parts["the device"] = digest([device["name"], limits["max_compute_units"]])
        parts["the driver"] = digest([device["platform"], device["driver"]])
        connection.execute(
            "UPDATE searches SET fingerprint = ?, parts = ?, device = ? WHERE id = ?",
            (digest([problem, parts]), json.dumps(parts), json.dumps(device), id),
        )
        for table in ("trials", "samples", "readings"):
            rename = f"UPDATE {table} SET unit = ? WHERE unit = ?"
            connection.execute(rename, (_unit(device), before))
    connection.commit()


def _unit(device):
    return device["name"] if device["index"] is None else f"{device['index']}: {device['name']}"
