# SPDX-License-Identifier: MIT
"""Installing, into an environment that knows nothing of the checkout."""

import os
import shutil
import sys
from pathlib import Path

from harness import BUILD, TOP, equal, run, run_tests

PROGRAM = """import profring
profring.start("run.profcap")
with profring.span("step"), profring.span("forward"):
    pass
profring.stop()
capture = profring.open("run.profcap")
print(capture.verdict, *(row["name"] for row in capture.summary().rows()))
print(*{line.split()[-1] for line in open("/proc/self/maps") if "profring" in line
        and ".so" in line})"""

ENV = {"PATH": os.environ["PATH"], "PROFRING_DEVICE": "embedded"}


def install(source, **env):
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    run(sys.executable, "-m", "pip", "--isolated", "--python", "venv/bin/python",
        "install", "--no-index", "--no-cache-dir", "--disable-pip-version-check",
        source, env=ENV | env)


def record_and_read():
    result, libraries = run("venv/bin/python", "-I", "-c", PROGRAM,
                            env=ENV).stdout.splitlines()
    equal(result, "complete step forward")
    for library in libraries.split():
        assert not Path(library).is_relative_to(TOP), library


def test_the_wheel_installs_and_needs_only_the_c_library():
    wheel, = (BUILD / "dist").glob("*-abi3-*.whl")
    install(wheel)
    record_and_read()
    package, = Path("venv/lib").glob("*/site-packages/profring")
    assert (package / "py.typed").exists()
    for library in "_native.abi3.so", "libprofring.so.1":
        needed = [line.split()[1] for line in run("objdump", "-p", package / library)
                  .stdout.splitlines() if "NEEDED" in line]
        assert all(name.startswith(("libc.", "libm.", "ld-")) for name in needed), needed


def test_a_git_url_installs_with_no_download():
    shutil.copytree(TOP, "clone", ignore=lambda folder, _:
                    [".git", "build"] if Path(folder) == TOP else [])
    for command in "init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a":
        run("git", "-C", "clone", *command.split(), env=ENV)
    install(f"git+file://{os.path.abspath('clone')}#subdirectory=lib/python", CFLAGS="-O0")
    shutil.rmtree("clone")
    record_and_read()


run_tests()
