# SPDX-License-Identifier: MIT
"""Spans from Python, each program in a process of its own."""

import os
import shutil
import sys
import textwrap
from pathlib import Path

import profring
from harness import BUILD, TOP, equal, raises, run, run_tests

RUNTIME = """#include <profring/spans.h>
void launch(void) { PROF_SPAN("launch"); }"""


def record(code, *prefix):
    Path("program.py").write_text("import profring\n" + textwrap.dedent(code))
    run("profring", "record", "--force", "-o", "out.profcap", "--", *prefix,
        sys.executable, "program.py")
    capture = profring.open("out.profcap*")
    equal(capture.verdict, "complete")
    return capture


def nesting(capture):
    return [(row["type"], row["name"], row["parent"])
            for row in capture.table("span").rows()]


def test_python_and_c_share_a_stream_whichever_loads_first():
    Path("system").mkdir()
    library = shutil.copy(BUILD / "lib/libprofring.so.1", "system")
    Path("runtime.c").write_text(RUNTIME)
    run("cc", "-shared", "-fPIC", "-o", "runtime.so", "runtime.c", library,
        f"-I{TOP}/lib/include", "-Wl,-rpath,$ORIGIN/system")
    load = "import ctypes; runtime = ctypes.CDLL('./runtime.so')\n"
    use = """import profring
with profring.span("step"): runtime.launch()
copies = {line.split()[-1] for line in open("/proc/self/maps") if "libprofring" in line}
print(*copies)"""
    by_path = "import profring, ctypes; ctypes.CDLL('system/libprofring.so.1')\n"
    for first, env, folder in [
            (load, [], "system"), ("import profring\n" + load, [], "profring"),
            (by_path + load, ["LD_LIBRARY_PATH=system"], "system")]:
        copies = run("profring", "record", "--force", "-o", "out.profcap", "--", "env",
                     *env, sys.executable, "-c", first + use).stdout.split()
        equal([Path(copy).parent.name for copy in copies], [folder])
        equal(nesting(profring.open("out.profcap*")),
              [("span", "launch", "step"), ("span", "step", None)])


def test_a_library_too_old_for_spans_is_passed_over():
    Path("old.c").write_text("void prof_last_error(void) {}")
    run("cc", "-shared", "-o", "old.so", "old.c", "-Wl,-soname,libprofring.so.1")
    capture = record("with profring.span('step'): pass", "env", "LD_PRELOAD=./old.so")
    equal(nesting(capture), [("span", "step", None)])


def test_spans_nest_through_decorators_wrappers_and_exceptions():
    equal(nesting(record("""
        import contextlib, pickle
        SHARED = pickle.loads(pickle.dumps(profring.span("shared")))

        class Model:
            @profring.span
            def forward(self, depth):
                "Doc."
                with SHARED:
                    return self.fail() if depth else self.forward(1)

            @profring.span("named \\udcff")
            @staticmethod
            def fail():
                raise KeyError

        @contextlib.contextmanager
        def phase(name):
            with profring.span(name):
                yield

        assert Model.forward.__doc__ == "Doc."
        with contextlib.suppress(KeyError), phase("outer"):
            Model().forward(0)
            raise SystemExit("the exception was swallowed")
        """)), [("span", *pair) for pair in [
            ("named \\udcff", "shared"), ("shared", "Model.forward"),
            ("Model.forward", "shared"), ("shared", "Model.forward"),
            ("Model.forward", "outer"), ("outer", None)]])


def test_spans_that_interleave_keep_their_own_ends():
    rows = record("""
        import asyncio

        @profring.span("first")
        async def first(second_began):
            await second_began.wait()

        async def second(began, first_task):
            with profring.span("second"):
                began.set()
                await first_task

        async def main():
            began = asyncio.Event()
            task = asyncio.create_task(first(began))
            await asyncio.create_task(second(began, task))

        def batches():
            with profring.span("fourth"):
                yield

        asyncio.run(main())
        with profring.span("third"):
            next(loader := batches())
        list(loader)
        """).table("span").rows()
    edges = sorted((row["time_ns"] + ends * row["duration_ns"], "<>"[ends] + row["name"])
                   for row in rows for ends in (0, 1))
    equal(" ".join(name for _, name in edges),
          "<first <second >first >second <third <fourth >third >fourth")


def test_wrappers_in_coroutines_keep_their_own_ends():
    rows = record("""
        import asyncio, contextlib

        class Wrapper:
            def __init__(self, span): self.span = span
            def __enter__(self): self.span.__enter__()
            def __exit__(self, *error): self.span.__exit__(*error)
            async def __aenter__(self): self.__enter__()
            async def __aexit__(self, *error): self.__exit__(*error)

        async def wait(turns):
            for _ in range(turns):
                await asyncio.sleep(0)

        async def stacked(span, turns):
            with contextlib.ExitStack() as stack:
                stack.enter_context(span)
                await wait(turns)

        async def wrapped(span, turns):
            with Wrapper(span):
                await wait(turns)

        async def awaited(span, turns):
            async with Wrapper(span):
                await wait(turns)

        async def main():
            for way in stacked, wrapped, awaited:
                await asyncio.gather(way(profring.span("a"), 1), way(profring.span("b"), 3))

        with Wrapper(profring.span("main")):
            asyncio.run(main())
        """).table("span").rows()
    equal([(row["type"], row["name"], row["duration_ns"] is None) for row in rows],
          [("async", "a", False), ("async", "b", False)] * 3 + [("span", "main", False)])


def test_a_span_from_before_the_start_ends_no_other_threads():
    run(sys.executable, "-c", """if 1:
        import profring, threading
        shared, gate = profring.span("shared"), threading.Barrier(2)

        def early():
            with shared:
                gate.wait(), gate.wait()

        (thread := threading.Thread(target=early)).start()
        gate.wait()
        profring.start("out.profcap")
        with shared:
            gate.wait(), thread.join()
        with profring.span("later"): pass""")
    equal(nesting(profring.open("out.profcap")),
          [("span", "shared", None), ("span", "later", None)])


def test_a_tilde_is_the_home_folder():
    Path("home[1]").mkdir()
    run(sys.executable, "-c", """if 1:
        import profring
        for name in "~/a1.profcap", "~/a[1].profcap":
            profring.start(name), profring.instant(name), profring.stop()
        for given, count in ("~/a[1].profcap", 1), ("~/*.profcap", 2):
            names = [row["name"] for row in profring.open(given).table("span").rows()]
            assert len(names) == count and "~/a[1].profcap" in names, names""",
        env=os.environ | {"HOME": os.path.abspath("home[1]")})


def test_threads_and_forked_workers_have_their_own():
    capture = record("""
        import multiprocessing, threading

        def work(name):
            profring.thread_name(name)
            with profring.span("work"):
                profring.counter("level", 2)

        with profring.span("main"):
            for worker in (threading.Thread(target=work, args=["thread"]),
                           multiprocessing.Process(target=work, args=["child"])):
                worker.start()
                worker.join()
        """)
    equal([stream.closed for stream in capture.streams], [True, True])
    equal(sorted((row["thread_name"], row["depth"]) for row in capture.table("span").rows()
                 if row["name"] == "work"), [("child", 0), ("thread", 0)])


def test_start_and_stop_need_no_command():
    with profring.span("before"):
        profring.start(Path("own.profcap"), compress=True)
    for _ in range(3):
        profring.instant("during")
        profring.step()
    with raises(OSError, "already"):
        profring.start("other.profcap")
    profring.stop()
    profring.instant("after")
    capture = profring.open("own.profcap")
    equal([(row["run"], row["name"]) for row in capture.table("span").rows()],
          [(run_id, "during") for run_id in (1, 2, 3)])
    with raises(FileExistsError):
        profring.start("own.profcap")


def test_misuse_is_named():
    async def stream():
        yield

    with raises(TypeError, "a name is a str"):
        profring.span(7)
    with raises(TypeError, "cannot decorate"):
        profring.span("name")(stream)
    with raises(TypeError):
        profring.Span()


run_tests()
