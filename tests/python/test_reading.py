# SPDX-License-Identifier: MIT
"""Reading, with Debian's pandas and no pyarrow."""

import gc
import html
import json
import os
import random
import re
import resource
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy
import pandas

import profring
from harness import (JOB, RELEASED, STORED, caught, equal, equal_to_csv, every_capture,
                     forged, interrupted, long_read, raises, ranks, report, run,
                     run_manual, run_tests, sample, threads, warps)


def listed(table):
    return [list(row.values()) for row in table.rows()]


def same_figures(table, wanted):
    for row, figures in zip(table.rows(), wanted, strict=True):
        equal(row, {name: figures.get(name) for name in table.columns})


def words_of_the_command(*arguments):
    return run("profring", *arguments, status=1).stderr.split(": ", 1)[1].strip()


def test_tables_and_frames_equal_the_csv_export():
    assert len(STORED) >= 7
    for path in every_capture():
        capture = profring.open(path)
        assert capture.kinds, path
        for kind in capture.kinds:
            table = capture.table(kind)
            rows, frame = listed(table), table.to_pandas()
            equal_to_csv(table.columns, rows, path, kind)
            equal(list(frame), table.columns)
            for name, wanted in zip(frame, zip(*rows)):
                missing = numpy.nan if frame[name].dtype == "category" else pandas.NA
                got = [None if cell is missing else cell for cell in frame[name].tolist()]
                equal(repr([cell.item() if isinstance(cell, numpy.generic) else cell
                            for cell in got]), repr(list(wanted)))


def test_figures_equal_the_reports():
    for path in every_capture():
        capture, wanted = profring.open(path), report(path)
        equal(capture.report(), wanted)
        equal(capture.verdict, wanted["verdict"])
        same_figures(capture.summary(), wanted["summary"])
        equal(capture.runs, report(path, "--ledger")["runs"])
        for row, ledger in zip(capture.ledger().rows(), capture.runs, strict=True):
            for key in "run", "verdict", "produced", "delivered", "begin_ns":
                equal(row[key], ledger[key])
            equal({cause: row[f"lost_{cause}"] for cause in ledger.lost}, ledger.lost)
            equal(row["lost"], None if None in ledger.lost.values()
                  else sum(ledger.lost.values()))


def test_diff_equals_the_commands():
    old, new = sample(), ranks("job", 1)[0]
    wanted = json.loads(run("profring", "diff", "--json", old, "--old-run", 1,
                            "--new-run", "2-3").stdout)["changes"]
    assert wanted
    for row, change in zip(profring.diff(old, old, old_runs=1, new_runs="2-3").rows(),
                           wanted, strict=True):
        for key, value in row.items():
            assert change[key] == value or numpy.isclose(change[key], value, 1e-12, 0), key
    equal({row["verdict"] for row in profring.diff(old, new).rows()},
          {"added", "removed"})


def test_types_are_true_across_batches():
    run(JOB, "tasks", "tasks.profcap", 150_000)
    frame = profring.open("tasks.profcap").table("task", origin=True).to_pandas()
    equal([str(frame[name].dtype) for name in ("run", "time_ns", "task", "function_name")],
          ["UInt64", "Int64", "uint64", "category"])
    equal(frame.stream_id.unique().tolist(), [2**64 - 2])
    equal(frame.task.tolist(), list(range(150_000)))
    equal(frame.function_name.tolist(), ["step", "load", "forward", "backward"] * 37_500)
    empty = profring.open(threads()).table("task").to_pandas()
    equal((len(empty), str(empty.run.dtype)), (0, "UInt64"))


def test_gpu_marks_come_as_intervals():
    marks = profring.open(warps()).intervals("gpu_mark").to_pandas()
    unended = marks[(marks.type == "span") & marks.duration_ns.isna()]
    equal(unended.depth.tolist(), [0] * report(warps())["summary"][0]["unfinished"])
    assert len(unended)


def test_scopes_come_as_intervals():
    capture = profring.open(sample())
    scopes = capture.intervals("scopes").to_pandas()
    equal(scopes[scopes.parent.isna()].depth.unique().tolist(), [0])
    assert scopes.depth.max() > 0
    equal(scopes.groupby("name").duration_ns.max().to_dict(),
          {row["name"]: row["max_ns"] for row in report(sample())["summary"]
           if row["kind"] == "scopes"})


def test_tensors_equal_the_npy_export():
    run("profring", "export", sample(), "--format", "npy", "-o", "npy")

    def brief(where, array):
        return (where["run"], where["task"], where["arg"], where["moment"],
                repr(array is not None and (array.dtype, array.shape, array.tobytes())))

    wanted = [brief(each, each["file"] and numpy.load("npy/" + each["file"]))
              for each in json.loads(Path("npy/index.json").read_text())["tensors"]]
    assert "(4, 4)" in repr(wanted)
    equal(sorted(brief(each, each.array) for each in profring.open(sample()).tensors()),
          sorted(wanted))


def test_runs_and_times_choose_as_the_flags_do():
    path, = ranks("job", 1, steps=8)
    for choice, flags in [
            ({"runs": 2}, "--run 2"),
            ({"runs": numpy.array([2, 7])}, "--run 2 --run 7"),
            ({"runs": ["1-2", range(5, 7)]}, "--run 1-2 --run 5-6"),
            ({"start": "10ms", "end": timedelta(milliseconds=20)}, "--from 10ms --to 20ms"),
            ({"start": 30_000_000, "runs": "3-6"}, "--from 30ms --run 3-6")]:
        for table in (profring.open(path).table("span", **choice),
                      profring.open(path, **choice).table("span")):
            equal_to_csv(table.columns, listed(table), path, "span", *flags.split())
        same_figures(profring.open(path).summary(**choice),
                     report(path, *flags.split())["summary"])


def test_a_choice_that_makes_no_sense_is_named():
    capture = profring.open(sample())
    for choice, words in [({"runs": 9}, "no run 9"), ({"runs": []}, "chooses no run"),
                          ({"runs": -1}, "chooses no run"), ({"runs": "x"}, "not a run"),
                          ({"start": 1.5}, "whole nanoseconds"), ({"end": "5"}, "unit"),
                          ({"end": 0}, "later than"), ({"start": "9h"}, "last record")]:
        with raises(ValueError, words):
            capture.table("task", **choice)
    with raises(ValueError, "no kind 'tasks'; these have records: 'task'"):
        capture.table("tasks")
    with raises(ValueError, "no kind 'args'"):
        list(profring.open(ranks("job", 1)).tensors())
    with raises(ValueError, "choose in one place"):
        profring.open(sample(), runs=1).table("task", runs=2)


def test_loss_warns_once_and_only_where_it_is():
    capture = profring.open(forged("lossy"))
    lost = sum(sum(each.lost.values()) for each in capture.runs)
    with caught() as warnings:
        table = capture.table("dma")
        frame = table.to_pandas()
        listed(table), table.__arrow_c_stream__()
    equal(len(warnings), 1)
    assert f"LossWarning: table 'dma' is lossy: {lost} records" in warnings[0]
    equal(frame.attrs, {"verdict": "lossy", "lost": lost})
    equal(capture.gaps().to_pandas().lost_records.sum(), lost)
    equal(profring.open(forged("unsure")).table("dma").lost, None)
    with caught() as warnings:
        listed(profring.open(sample()).table("task"))
    equal(warnings, [])


def test_unreadable_files_raise_with_the_librarys_words():
    data = sample().read_bytes()
    Path("empty.profcap").touch()
    Path("text.profcap").write_text("not a capture" * 10)
    Path("newer.profcap").write_bytes(data[:8] + b"\x63" + data[9:])
    Path("folder").mkdir()
    for name in "missing.profcap", "empty.profcap", "text.profcap", "newer.profcap", "folder":
        with raises(OSError, words_of_the_command("report", name)):
            profring.open(name)
    with raises(FileNotFoundError):
        profring.open("missing.profcap", "text.profcap")
    with raises(OSError, "newer"):
        profring.open("newer.profcap")
    with raises(ValueError):
        profring.open()


def test_a_growing_file_warns_and_keeps_what_it_had():
    data = RELEASED.read_bytes()
    Path("live.profcap").write_bytes(data[:len(data) // 2])
    with caught() as warnings:
        table = profring.open("live.profcap").table("task")
        before = listed(table)
    assert any("still being written" in text for text in warnings), warnings
    with open("live.profcap", "ab") as file:
        file.write(data[len(data) // 2:])
    equal((listed(table), table.verdict), (before, "unknown"))
    assert before
    os.truncate("live.profcap", 100)
    with raises(OSError):
        listed(table)


def test_damage_is_never_silent():
    data, generator = RELEASED.read_bytes(), random.Random(1)
    for _ in range(30):
        at = generator.randrange(64, len(data))
        Path("bad.profcap").write_bytes(data[:at] + bytes([data[at] ^ 16]) + data[at + 1:])
        with caught() as warnings:
            try:
                capture = profring.open("bad.profcap")
            except OSError as error:
                assert "bad.profcap" in str(error)
                continue
            for kind in capture.kinds:
                capture.table(kind).to_pandas()
        assert "bad.profcap" in " ".join(warnings), at


def test_one_bad_capture_of_a_thousand_is_named():
    ranks("job", 1000, steps=1)[500].write_text("junk" * 10)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    with caught() as warnings:
        capture = profring.open("job")
    equal(list(capture.skipped), ["job/rank500.profcap"])
    assert "left out: job/rank500.profcap" in warnings[0]
    table = capture.table("span")
    equal({capture.verdict, table.verdict, capture.report()["verdict"]}, {"unknown"})
    equal(table.to_pandas().pid.nunique(), 999)


def test_paths_may_be_patterns_lists_and_odd_names():
    paths = ranks("job", 3)
    shutil.copy(paths[0], odd := os.fsdecode(b"[\xff] *.profcap"))
    equal([len(profring.open(*given).streams) for given in
           (["job/*[01].profcap"], [paths[:2], paths[2]], [odd], [b"job"])], [2, 3, 1, 3])


def test_a_table_outlives_its_capture_and_then_frees_its_files():
    wanted = listed(profring.open(sample()).table("task"))
    gc.collect()
    before = os.listdir("/proc/self/fd")
    with profring.open(shutil.copy(sample(), "gone.profcap")) as capture:
        table = capture.table("task")
    with raises(ValueError, "closed"):
        capture.table("task")
    os.unlink("gone.profcap")
    del capture
    with ThreadPoolExecutor(4) as pool:
        equal(list(pool.map(listed, [table] * 8)), [wanted] * 8)
    table.__arrow_c_stream__()
    del table
    equal(os.listdir("/proc/self/fd"), before)


def test_ctrl_c_stops_a_long_read():
    paths, size = long_read()
    with interrupted(size):
        profring.open(paths)
    capture = profring.open(paths)
    with interrupted(size):
        capture.table("task").to_pandas()
    with interrupted(size):
        capture.summary()
    equal(next(capture.table("task").rows())["task"], 0)


def test_a_notebook_shows_the_verdict_and_the_page_as_text():
    path = shutil.copy(forged("unsure"), "<i>.profcap")
    run("profring", "report", path, "--html", "page.html")
    shown = profring.open(path)._repr_html_()
    assert shown.startswith("<p><b>unknown</b>") and "<i>" not in shown
    page = re.search(r'<iframe [^>]*sandbox="allow-scripts" [^>]*srcdoc="([^"]*)"', shown)
    equal(html.unescape(page[1]), Path("page.html").read_text())


def test_no_other_package_is_needed():
    done = run(sys.executable, "-S", "-c", f"""if 1:
        import profring
        table = profring.open({str(sample())!r}).table("task")
        print(len(list(table.rows())))
        table.to_pandas()""", status=1)
    assert int(done.stdout) and "to_pandas() needs pandas" in done.stderr
    assert "Parquet needs pyarrow" in run(
        sys.executable, "-S", "-m", "profring", "parquet", sample(), "-o", "out",
        status=1).stderr


def test_the_manuals_first_examples_run():
    equal(len(run_manual(until="## Arrow")["spans"]), 5 * 4)


run_tests()
