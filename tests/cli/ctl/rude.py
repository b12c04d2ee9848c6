#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""rude.py PID COMMAND...: is a bad client of that process while COMMAND runs."""
import errno
import os
import random
import socket
import struct
import subprocess
import sys

DONE = 2
START, DUMP = 1, 3


def call(name: str) -> socket.socket:
    client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    client.settimeout(20)
    client.connect("\0" + name)
    return client


def answer(client: socket.socket) -> int:
    while True:
        _, kind, error = struct.unpack_from("IIi", client.recv(8192))
        if kind == DONE:
            return -error


def request(command: int, path: bytes = b"", version: int = 1, flags: int = 0,
            rotate: int = 0) -> bytes:
    return struct.pack("4I4Q4096s", version, command, flags, 0, 0, rotate, 0, 0, path)


def main() -> int:
    prefix = f"@profring/{sys.argv[1]}/"
    with open("/proc/net/unix", errors="replace") as table:
        name = next(word[1:] for word in table.read().split() if word.startswith(prefix))
    dice = random.Random(1)
    pipe = os.pipe()[1]
    file = os.open("rude.profcap", os.O_WRONLY | os.O_CREAT)
    path = os.path.abspath("rude.profcap").encode()
    refused = [(dice.randbytes(size), [], errno.EPROTO) for size in (1, 48, 4144, 60000)] + [
        (request(9), [], errno.EPROTO),
        (request(START, version=2), [], errno.EPROTO),
        (request(START, flags=1 << 9), [], errno.EPROTO),
        (request(START, b"/" * 4096), [file], errno.EPROTO),
        (request(START, b"relative"), [file], errno.EPROTO),
        (request(START, path), [file] * 40, errno.EPROTO),
        (request(START, path, rotate=1), [], errno.EINVAL),
        (request(START, path), [pipe], errno.EINVAL),
        (request(DUMP, path), [pipe], errno.EINVAL),
        (request(START, path), [os.open(path, os.O_RDONLY)], errno.EINVAL),
    ]
    for message, fds, error in refused:
        with call(name) as client:
            assert answer(client) == 0
            socket.send_fds(client, [message], fds)
            assert answer(client) == error, message[:48]
    for _ in range(50):
        call(name).close()
    silent = [call(name) for _ in range(50)]
    status = subprocess.call(sys.argv[2:])
    for client in silent:
        client.close()
    return status


if __name__ == "__main__":
    sys.exit(main())
