"""Finds a free TCP port, and tells a service's port from one that another process has taken."""

import errno
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress

import psutil

HOST = "127.0.0.1"
_REACHED_FROM_HOST = (HOST, "0.0.0.0", "::", f"::ffff:{HOST}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def is_taken(port: int) -> bool:
    """Whether a client of `localhost` could reach some process. Nothing is sent to it."""
    for family, host in ((socket.AF_INET, HOST), (socket.AF_INET6, "::1")):
        try:
            with socket.socket(family) as probe:
                if sys.platform == "linux":  # There it only disregards connections that are over.
                    probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                probe.bind((host, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
    return False


def accepts(port: int) -> bool:
    with suppress(OSError), socket.create_connection((HOST, port), timeout=1):
        return True
    return False


def is_served_by(processes: Iterable[psutil.Process], port: int) -> bool:
    """If one of them hides its sockets, as another user's does, any listener counts."""
    is_hidden = False
    for process in processes:
        try:
            sockets = process.net_connections("tcp")
        except psutil.Error as error:
            is_hidden |= isinstance(error, psutil.AccessDenied)
            continue
        addresses = [one.laddr for one in sockets if one.status == psutil.CONN_LISTEN]
        if any((host, port) in addresses for host in _REACHED_FROM_HOST):
            return True
    if sys.platform == "win32":  # Wine gives 0 as the owner of every socket.
        listeners = (one for one in psutil.net_connections("tcp") if one.status == "LISTEN")
        is_hidden |= any(one.laddr.port == port and not one.pid for one in listeners)
    return is_hidden and accepts(port)
