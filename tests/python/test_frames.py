# SPDX-License-Identifier: MIT
"""Arrow, polars, DuckDB and Parquet, from conda-forge."""

import gc
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

import duckdb
import polars
import pyarrow
import pyarrow.parquet

import profring
from harness import (JOB, RELEASED, caught, equal, equal_to_csv, every_capture, forged,
                     interrupted, long_read, raises, ranks, run, run_tests, sample)
from profring.parquet import convert


def stored(name, folder="out"):
    """The rows in any order, as two readers agree on them."""
    files = sorted(Path(folder, name).glob("*.parquet"))
    rows = [tuple(row.values()) for file in files
            for row in pyarrow.parquet.ParquetFile(file).read().to_pylist()]
    equal(repr(duckdb.read_parquet(list(map(str, files))).fetchall()), repr(rows))
    return sorted(map(repr, rows))


def unordered(table):
    return sorted(repr(tuple(row.values())) for row in table.rows())


def files_in(folder="out"):
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns)
            for path in Path(folder).rglob("*") if path.is_file()}


def spans_by_run(folder="out"):
    return duckdb.sql(f"""SELECT run, name, duration_ns FROM '{folder}/span/*.parquet'
                          ORDER BY run, time_ns""").fetchall()


def test_each_engine_gets_the_values_of_the_csv_export():
    for path in every_capture():
        capture = profring.open(path)
        tables = [capture.summary(), capture.ledger(), capture.gaps()]
        for kind in capture.kinds:
            tables.append(table := capture.table(kind))
            equal_to_csv(table.columns, polars.DataFrame(table).rows(), path, kind)
        for table in tables:
            wanted = repr([tuple(row.values()) for row in table.rows()])
            arrow = pyarrow.table(table)
            arrow.validate(full=True)
            equal(arrow.schema.metadata, {b"profring.verdict": table.verdict.encode()})
            equal(repr([tuple(row.values()) for row in arrow.to_pylist()]), wanted)
            equal(repr(polars.DataFrame(table).rows()), wanted)
            equal(repr(duckdb.from_arrow(table).fetchall()), wanted)
            equal(len(table.to_pandas()), len(arrow))


def test_batches_have_true_types_and_are_not_copied():
    run(JOB, "tasks", "tasks.profcap", 200_000)
    tasks = profring.open("tasks.profcap").table("task")
    before = pyarrow.total_allocated_bytes()
    arrow = tasks.to_arrow()
    equal(pyarrow.total_allocated_bytes(), before)
    assert arrow["task"].num_chunks > 2
    equal([str(arrow[name].type) for name in ("task", "time_ns", "function_name")],
          ["uint64", "int64", "dictionary<values=string, indices=int32, ordered=0>"])
    equal(duckdb.sql("SELECT count(DISTINCT task) FROM tasks GROUP BY function_name")
          .fetchall(), [(50_000,)] * 4)


def test_duckdb_needs_no_pyarrow():
    equal(run(sys.executable, "-c", f"""if 1:
        import sys
        sys.modules["pyarrow"] = None
        import duckdb, profring
        tasks = profring.open({str(sample())!r}).table("task")
        print(duckdb.sql("SELECT min(function_name) FROM tasks").fetchall())""").stdout,
          "[('gemm',)]\n")


def test_a_stream_and_a_column_outlive_all_else():
    wanted = [row["function_name"] for row in profring.open(sample()).table("task").rows()]
    batches = profring.open(sample()).table("task").batches()
    gc.collect()
    column = batches.read_all()["function_name"]
    del batches
    profring.open(sample()).table("deps").to_arrow()
    equal(column.to_pylist(), wanted)


def test_an_engine_hears_of_loss_and_of_failure():
    lossy = profring.open(forged("lossy")).table("dma")
    with caught() as warnings:
        duckdb.from_arrow(lossy).fetchall(), pyarrow.table(lossy)
    equal([text.split(":")[0] for text in warnings], ["LossWarning"])
    table = profring.open(shutil.copy(sample(), "cut.profcap")).table("task")
    os.truncate("cut.profcap", 100)
    with raises(OSError, "cut.profcap shrank"):
        pyarrow.table(table)


def test_ctrl_c_stops_an_engines_read():
    paths, size = long_read()
    table = profring.open(paths).table("task")
    with interrupted(size):
        table.to_arrow()
    with interrupted(size):
        try:
            pyarrow.table(table)
        except Exception:  # as a loop over captures might
            equal("it went on", None)


def test_parquet_holds_every_table_and_ledger():
    for number, path in enumerate(every_capture()):
        folder = f"out{number}"
        with caught() as warnings:
            equal(convert(path, output=folder).failed, {})
        capture = profring.open(path)
        equal("LossWarning" in str(warnings), capture.verdict != "complete")
        equal(stored("runs", folder), unordered(capture.ledger()))
        wanted = [capture.table(kind, origin=True) for kind in capture.kinds]
        wanted += [capture.intervals(kind, origin=True) for kind in capture.kinds
                   if kind in ("scopes", "gpu_mark")]
        equal(sorted(stored(name, folder) for name in os.listdir(folder) if name != "runs"),
              sorted(filter(None, map(unordered, wanted))))
        before = files_in(folder)
        equal((convert(path, output=folder).added, files_in(folder)), (0, before))
    column = pyarrow.parquet.read_metadata(next(iter(before))).row_group(0).column(0)
    equal(column.compression, "ZSTD")


def test_a_runtimes_own_kind_may_have_any_name():
    for kind, folder in [("scopes", "scopes"), ("gpu_mark", "gpu_mark"), ("span", "span"),
                         ("runs", "%72uns"), ("../é\udcff", "%2E.%2F%C3%A9%FF")]:
        run(JOB, "own", "own.profcap", kind, "type", "a.'b'", "\udcff")
        os.truncate("own.profcap", os.path.getsize("own.profcap") - 8)  # still open
        equal(convert("own.profcap", output="out").failed, {})
        equal(stored(folder), unordered(profring.open("own.profcap").table(kind, origin=True)))


def test_a_tilde_in_the_output_is_the_home_folder():
    run(sys.executable, "-m", "profring", "parquet", *ranks("job", 1), "--output=~/out",
        env=os.environ | {"HOME": os.getcwd()})
    equal(sorted(os.listdir()), ["job", "out"])


def test_converting_again_adds_only_what_is_new():
    paths = ranks("job", 3)
    convert(paths[:2], output="out")
    before = files_in()
    shutil.copy(paths[0], "job/renamed.profcap")
    done = convert("job", output="out")
    equal((done.added, done.unchanged), (1, 2))
    assert before.items() < files_in().items()
    equal(len(spans_by_run()), 3 * 4 * 4)


def test_a_growing_capture_ends_up_as_if_converted_once():
    for whole in RELEASED, ranks("job", 1, steps=9)[0], forged("runless"):
        data = whole.read_bytes()
        for tenths in 3, 5, 6, 9, 10, 4:
            Path("live.profcap").write_bytes(data[:len(data) * tenths // 10])
            convert("live.profcap", output=whole.stem)
        convert(whole, output="once")
        for name in set(os.listdir(whole.stem)) - {"runs"}:
            equal(len(stored(name, whole.stem)), len(stored(name, "once")))
        equal(*(duckdb.sql(f"SELECT run, verdict, delivered FROM '{folder}/runs/*.parquet' "
                           "ORDER BY serial").fetchall() for folder in (whole.stem, "once")))
        shutil.rmtree("once")


def test_segments_are_converted_as_they_come_and_kept_when_they_go():
    run("profring", "record", "--rotate", "4K", "-o", "all", "--", sys.executable, "-c",
        """if 1:
        import profring as p, time
        with p.span("main"):
            for _ in range(12):
                with p.span("step"):
                    for _ in range(100):
                        with p.span("layer"): pass
                    p.step()
                time.sleep(0.01)""")
    convert("all", output="once")
    segments = sorted(Path("all").iterdir())
    assert len(segments) > 4
    first = 0
    for end in range(1, len(segments) + 1):
        equal(convert(segments[:end], output="growing").failed, {})
        equal(convert(segments[first:end], output="capped").failed, {})
        # The cap takes a segment once its runs and their steps are all stored.
        done = {run.run for run in profring.open(segments[:end]).runs
                if run.verdict == "complete"}
        while first < end and done >= {
                run.run + 1 for run in profring.open(segments[first]).runs} | {1}:
            first += 1

    def names(folder):
        return [(run_id, name, ns is None and name != "main")
                for run_id, name, ns in spans_by_run(folder) if run_id]

    equal(names("growing"), names("once"))
    equal(names("capped"), names("once"))
    assert first and spans_by_run("growing")[0][2]
    equal(duckdb.sql("SELECT DISTINCT verdict FROM 'capped/runs/*.parquet'").fetchall(),
          [("complete",)])


def test_the_command_names_a_bad_capture_and_converts_the_rest():
    ranks("job", 20)[7].rename("job/\x1b[2J.profcap").write_text("junk" * 10)
    done = run(sys.executable, "-m", "profring", "parquet", "job", "-o", "out", status=1)
    assert "left out: job/\\x1b[2J.profcap" in done.stderr, done.stderr
    equal(len(stored("runs")), 19 * 4)


def test_a_failure_leaves_no_half_written_file():
    small, = ranks("job", 1)
    convert(small, output="out")
    before, limits = files_in(), resource.getrlimit(resource.RLIMIT_FSIZE)
    sample()
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        failed = convert(sample(), output="out").failed
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in failed[str(sample())], failed
    equal(files_in(), before)

    # A kill between the records and their ledger, and one before.
    ledger, = Path("out/runs").iterdir()
    ledger.rename(ledger.with_name(f".{ledger.name}.part"))
    equal(convert(small, output="out").added, 1)
    equal(files_in().keys(), before.keys())


run_tests()
