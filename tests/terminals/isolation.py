"""Keeps the clients away from the network, and from the account and the settings of whoever runs the tests."""

import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

SIOCSIFFLAGS = 0x8914
IFF_UP = 1
# Python sets LC_CTYPE by itself where the locale is missing.
ALLOWED_VARIABLES = {"PATH", "HOME", "LANG", "TERM", "LC_CTYPE"}


def enter() -> None:
    """Exits unless this process is isolated, and then brings loopback up."""
    interfaces = [name for _, name in socket.if_nameindex() if name != "lo"]
    variables = sorted(set(os.environ) - ALLOWED_VARIABLES)
    files = sorted(path.name for path in Path.home().iterdir())
    for what, found in [("network interfaces", interfaces), ("variables", variables), ("files in its home", files)]:
        if found:
            sys.exit(f"Not isolated: this process has {what} ({', '.join(found[:3])}). Run .ci/steps/terminals.")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
