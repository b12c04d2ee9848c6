#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""machine_code.py NVDISASM CUBIN PTXAS_LOG: holds the marks to their budgets.

Prints TAP. A mark's cost is the shortest way from the PMTRIG before it to the
one after it that reads the clock and stores. Every other way takes a chunk,
writes a pair or drops.
"""
import heapq
import re
import subprocess
import sys

MEMORY = re.compile(r"LD(?!C)|ATOM|RED\b|MEMBAR|FENCE|ERRBAR|CCTL|CALL|BAR")
# The markers' own, which a kernel without them does not have.
MARKERS = ("PMTRIG", "WARPSYNC")


def instructions(listing, kernel):
    """Returns the kernel's instructions as (opcode, text), and its labels."""
    body = listing.split(f"\n.text.{kernel}:")[1].split("\n//---")[0]
    code, labels = [], {}
    for line in body.splitlines():
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(code)
        elif found := re.match(r"\s+/\*\w+\*/\s+((?:@\S+ )?(\S+).*?) ?;", line):
            code.append((found[2], found[1]))
    return code, labels


def fast_path(code, labels, start):
    queue, seen = [(0, start + 1, [])], set()
    while queue:
        cost, at, path = heapq.heappop(queue)
        state = (at, any("SR_CLOCKLO" in text for _, text in path),
                 any(op.startswith("STG") for op, _ in path))
        if state in seen:
            continue
        seen.add(state)
        op, text = code[at]
        if op == "PMTRIG":
            if all(state[1:]):
                return path
            continue
        if not op.startswith(MARKERS):
            cost, path = cost + 1, path + [code[at]]
        if op.startswith("BRA"):
            target = labels[re.search(r"\.L\w+", text)[0]]
            heapq.heappush(queue, (cost, target, path))
        if not re.match(r"BRA `|EXIT", text):
            heapq.heappush(queue, (cost, at + 1, path))
    sys.exit("a mark neither reads the clock nor stores")


def usage(log):
    """Returns each kernel's registers, and its bytes of stack and spills."""
    pattern = (r"entry function '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes"
               r" spill stores, (\d+) bytes spill loads.*?Used (\d+) registers")
    return {name: (int(registers), sum(map(int, spills)))
            for name, *spills, registers in re.findall(pattern, log, re.S)}


def checks(listing, log):
    code, labels = instructions(listing, "marks")
    starts = [at for at, (op, _) in enumerate(code) if op == "PMTRIG"]
    for name, start, most in zip(("begin", "instant", "end"), starts,
                                 (16, 16, 16)):
        path = fast_path(code, labels, start)
        print("# " + "; ".join(text for _, text in path))
        yield f"instructions in one {name}", len(path), most
        yield (f"loads, atomics and fences in one {name}",
               sum(bool(MEMORY.match(op)) for op, _ in path), 0)

    kernels = usage(log)

    def of(name):
        return next(used for key, used in kernels.items() if name in key)

    yield "registers of the kernel with a span a block", of("iterateILb1")[0], 32
    yield ("registers that spans add to the matrix product",
           of("multiplyILb1")[0] - of("multiplyILb0")[0], 6)
    yield ("bytes of stack and spills in kernels with spans",
           sum(of(name + "ILb1")[1] for name in ("iterate", "multiply", "serve")), 0)
    untraced = next(key for key in kernels if "multiplyILb0" in key)
    yield ("clock reads in a kernel whose spans are off when it is compiled",
           sum("SR_CLOCK" in text for _, text in instructions(listing, untraced)[0]), 0)


def main():
    nvdisasm, cubin, log = sys.argv[1:]
    listing = subprocess.run([nvdisasm, "-c", cubin], check=True, text=True,
                             stdout=subprocess.PIPE, timeout=60).stdout
    with open(log, encoding="utf-8") as file:
        results = list(checks(listing, file.read()))
    print(f"1..{len(results)}")
    for number, (what, got, most) in enumerate(results, 1):
        print(f"{'ok' if got <= most else 'not ok'} {number} - {what}: {got}, at most {most}")
    return any(got > most for _, got, most in results)


if __name__ == "__main__":
    sys.exit(main())
