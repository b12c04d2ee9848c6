#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Prints a Perfetto trace as JSON, pairing its events as the importer does.

Events are sorted by time, ties staying in file order, and an end closes the
newest open slice of its track. A slice that never ends has a dur of -1.
"""
import json
import struct
import sys


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
        if data[at - 1] < 0x80:
            return value, at


def message(data):
    fields, at = {}, 0
    while at < len(data):
        key, at = varint(data, at)
        if key & 7 == 0:
            value, at = varint(data, at)
        else:
            size, at = varint(data, at) if key & 7 == 2 else (8, at)
            value, at = data[at:at + size], at + size
            assert len(value) == size, "a field is cut off"
        fields.setdefault(key >> 3, []).append(value)
    return fields


def signed(value):
    return value - (value >> 63 << 64)


def real(data):
    value = struct.unpack("<d", data)[0]
    return value if value - value == 0 else str(value)


def one_of(fields, readers):
    return next(read(fields[n][0]) for n, read in readers.items() if n in fields)


def main():
    names, tracks, events = {1: {}, 2: {}, 3: {}}, {}, []
    out = {"slices": [], "counters": []}
    with open(sys.argv[1], "rb") as file:
        packets = message(file.read())[1]
    for packet in map(message, packets):
        for interned in map(message, packet.get(12, [])):
            for table, entries in interned.items():
                for entry in map(message, entries):
                    names[table][entry[1][0]] = entry[2][0].decode()
        for track in map(message, packet.get(60, [])):
            tracks[track[1][0]] = {"track": track.get(2, [b""])[0].decode(),
                                   "process": track.get(5, [0])[0]}
        for stats in map(message, packet.get(35, [])):
            out["lost"] = message(stats[1][0])[19][0]
            out["whole"] = stats[15][0] != 2
        for event in map(message, packet.get(11, [])):
            events.append((packet[8][0], event))

    stacks = {uuid: [] for uuid in tracks}
    for ts, event in sorted(events, key=lambda pair: pair[0]):
        kind, uuid = event[9][0], event[11][0]
        item = dict(tracks[uuid], ts=ts)
        if kind == 4:
            item["value"] = one_of(event, {30: signed, 44: real})
            out["counters"].append(item)
        elif kind == 2:
            begun = stacks[uuid].pop()
            begun["dur"] = ts - begun["ts"]
        else:
            item.update(
                name=one_of(event, {10: names[2].get, 23: bytes.decode}),
                cat=one_of(event, {3: names[1].get, 22: bytes.decode}),
                dur=-1 if kind == 1 else 0, depth=len(stacks[uuid]),
                flows_out=[flow.hex() for flow in event.get(47, [])],
                flows_in=[flow.hex() for flow in event.get(48, [])],
                args={one_of(arg, {1: names[3].get, 10: bytes.decode}):
                      one_of(arg, {3: int, 4: signed, 5: real, 6: bytes.decode})
                      for arg in map(message, event.get(4, []))})
            out["slices"].append(item)
            if kind == 1:
                stacks[uuid].append(item)
    json.dump(out, sys.stdout)


main()
