#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""soak.py BUILD SECONDS: two services under profring ctl, and what must hold of them.

One writes segments under a cap, through stalls and a full disk. The other stands
by, and is switched on and off. The environment's SEED repeats the dice.
"""
import fcntl
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

MB = 1000 * 1000
# Before this, pools and flight recorders are still filling.
SETTLED_SECONDS = 600
# Of the 10,000 that are due: the end may find the load behind, after a stall.
LEAST_RUNS_A_SECOND = 9950
MEMORY_CEILING = 128 * MB
MEMORY_DRIFT = 4 * MB


class Soak:
    def __init__(self, build: Path, seconds: int, seed: int, work: Path) -> None:
        self.brief = seconds < SETTLED_SECONDS
        self.cap = (2 if self.brief else 200) * MB
        self.seconds = seconds
        self.dice = random.Random(seed)
        self.profring = build / "bin/profring"
        self.work = work
        self.folder = work / "segments"
        self.linked: set[str] = set()
        self.waiting: list[Path] = []
        self.segments = self.most_disk = self.calls = self.files = self.refusals = 0
        self.memory: list[tuple[int, int]] = []
        self.errors: list[str] = []
        self.ending = threading.Event()
        self.audit = self.start([build / "tests/service/audit"], {})
        load = build / "tests/service/load"
        self.rough = self.start([load, seed, 200 if self.brief else 2000], {
            "PROFRING_OUTPUT": self.folder, "PROFRING_ROTATE": self.cap // 25,
            "PROFRING_KEEP": self.cap, "PROFRING_FLIGHT": "1M"})
        self.calm = self.start([load], {"PROFRING_STANDBY": 1, "PROFRING_FLIGHT": "256K"})

    @staticmethod
    def start(words: list, settings: dict) -> subprocess.Popen:
        environment = {**os.environ, "PROFRING_DEVICE": "embedded",
                       **{name: str(value) for name, value in settings.items()}}
        # The scheduler shares a busy machine out by session. Each ends with its input.
        return subprocess.Popen([str(word) for word in words], env=environment, bufsize=1,
                                start_new_session=True,
                                text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ctl(self, process: subprocess.Popen, *words: object) -> None:
        done = subprocess.run([self.profring, "ctl", str(process.pid), *map(str, words)],
                              capture_output=True, text=True, timeout=120)
        self.calls += 1
        if done.returncode and process is self.rough and "No space left" in done.stderr:
            self.refusals += 1
        elif done.returncode:
            self.errors.append(f"ctl {words[0]}: {done.stderr}")

    def submit(self, sort: str, path: Path) -> None:
        self.audit.stdin.write(f"{sort} {path}\n")

    def call(self) -> None:
        """Makes a round of calls, and passes on the files that they leave."""
        name = self.work / f"call-{self.calls}"
        self.ctl(self.rough, self.dice.choice(["status", "rotate"]))
        self.ctl(self.rough, "dump", "-o", f"{name}-dump")
        if self.brief or len(self.memory) > SETTLED_SECONDS // 3:
            self.switch(name)
        else:
            self.ctl(self.calm, "start")  # so that its recorder's history fills early
        for path in sorted(self.work.glob(f"{name.name}-*")):
            if "-timed" in path.name and subprocess.run(
                    [self.profring, "report", "--check", path], capture_output=True).returncode:
                self.errors.append(f"{path.name} is not complete")
            self.files += 1
            self.submit("other", path)

    def switch(self, name: Path) -> None:
        self.ctl(self.calm, "stop")
        self.ctl(self.calm, "start", "-o", f"{name}-timed", "--for", "100ms",
                 *self.dice.choice([[], ["--compress"]]))
        self.ctl(self.calm, "start")
        self.ctl(self.calm, "start", "-o", f"{name}-first")
        self.ctl(self.calm, "rotate", "-o", f"{name}-second")
        self.ctl(self.calm, "dump", "-o", f"{name}-kept")
        self.ctl(self.calm, "stop")
        self.ctl(self.calm, "stop")

    def keep_calling(self) -> None:
        while not self.ending.wait(self.dice.uniform(0.5, 1 if self.brief else 15)):
            self.call()

    def look(self) -> None:
        """Weighs the folder, and links each segment so that the cap leaves it to the audit."""
        names = sorted(os.listdir(self.folder)) if self.folder.exists() else []
        size = 0
        # The newest first: it is as the oldest go that the others may grow.
        for name in reversed(names):
            try:
                size += (self.folder / name).stat().st_size
                if name.endswith(".profcap") and name not in self.linked:
                    os.link(self.folder / name, self.work / name)
                    self.waiting.append(self.work / name)
            except FileNotFoundError:
                pass
        self.linked = set(names)
        self.most_disk = max(self.most_disk, size)
        for path in sorted(self.waiting):
            if is_closed(path) and not any(other < path and stream_of(other) == stream_of(path)
                                           for other in self.waiting):
                self.waiting.remove(path)
                self.segments += 1
                self.submit("segment", path)

    def alive(self) -> bool:
        return all(process.poll() is None for process in (self.rough, self.calm, self.audit))

    def watch(self, began: float) -> None:
        while (now := time.monotonic() - began) < self.seconds and self.alive():
            self.look()
            if now >= len(self.memory):
                self.memory.append((resident(self.rough), resident(self.calm)))
                if len(self.memory) % 60 == 0:
                    print(f"# {now:.0f} s: {self.segments} segments, {self.calls} calls, "
                          f"disk {self.most_disk / MB:.1f} MB, memory "
                          + " and ".join(f"{size / MB:.1f}" for size in self.memory[-1])
                          + " MB", flush=True)
            time.sleep(0.01 if self.brief else 0.25)

    def run(self) -> list[tuple[str, bool, str]]:
        for process in (self.rough, self.calm):
            process.stdout.readline()  # its stream is open
        caller = threading.Thread(target=self.keep_calling, daemon=True)
        caller.start()
        began = time.monotonic()
        self.watch(began)
        self.ending.set()
        while caller.is_alive():
            self.look()
            caller.join(0.01)
        took = time.monotonic() - began
        rough, calm = results(self.rough), results(self.calm)
        self.look()
        found = results(self.audit)
        if self.rough.returncode or self.calm.returncode or self.audit.returncode:
            return [("every ledger is true", False, "a program failed, as it says above")]
        peaks = [[max((sample[i] for sample in part), default=0) for i in (0, 1)]
                 for part in (self.memory[:len(self.memory) // 2], self.memory)]
        rate = rough["short"][0] / took
        timed = [("the short runs kept their pace", rate >= LEAST_RUNS_A_SECOND,
                  f"{rate:.0f} a second")]
        return ([] if self.brief else timed) + [
            ("every ledger is true", rough["short"][0] > 0 and calm["short"][0] > 0,
             f"{rough['short'][0]} short runs, {rate:.0f} a second"),
            ("the segments held each delivered record once",
             all(found[name][0] == rough[name][2] > 0 for name in found),
             "; ".join(f"{name}: {rough[name][1]} produced, {rough[name][2]} delivered, "
                       f"{found[name][0]} found" for name in found)),
            ("the output stalled and the disk filled",
             min(rough["faults"]) > 0 and rough["short"][3] > 0,
             "{} stalls, {} times full".format(*rough["faults"])),
            ("the disk stayed under the cap", 0 < self.most_disk <= self.cap,
             f"at most {self.most_disk} of {self.cap} bytes, in {self.segments} segments"),
            ("memory stayed " + ("bounded" if self.brief else "flat"),
             all(late <= (MEMORY_CEILING if self.brief else early + MEMORY_DRIFT)
                 for early, late in zip(*peaks)),
             "peaks of the first half, and of the whole: " + "; ".join(
                 f"{early / MB:.1f} and {late / MB:.1f} MB" for early, late in zip(*peaks))),
            ("every call was carried out", self.files > 0 and not self.errors,
             f"{self.calls} calls, {self.files} files, {self.refusals} found the disk full"
             + "".join(f"\n# {error.strip()}" for error in self.errors[:10])),
        ]


def stream_of(segment: Path) -> str:
    return segment.name.partition("-")[2]


def is_closed(segment: Path) -> bool:
    with segment.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        fcntl.flock(file, fcntl.LOCK_UN)
    return True


def resident(process: subprocess.Popen) -> int:
    pages = Path(f"/proc/{process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE")


def results(process: subprocess.Popen) -> dict[str, list[int]]:
    lines = process.communicate(timeout=120)[0].splitlines()
    return {line.split()[0]: [int(word) for word in line.split()[1:]] for line in lines}


def main() -> int:
    seed = int(os.environ.get("SEED") or random.randrange(1 << 30))
    work = Path(tempfile.mkdtemp(prefix="service-soak."))
    print(f"# SEED={seed}, in {work}", flush=True)
    checks = Soak(Path(sys.argv[1]).resolve(), int(sys.argv[2]), seed, work).run()
    print(f"1..{len(checks)}")
    for number, (name, held, figures) in enumerate(checks, 1):
        print(f"# {figures}\n{'ok' if held else 'not ok'} {number} - {name}")
    if not all(held for _, held, _ in checks):
        return 1
    shutil.rmtree(work)
    return 0


if __name__ == "__main__":
    sys.exit(main())
