# SPDX-License-Identifier: MIT
"""One session of Spark, with two executor processes on loopback."""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

import profring.spark
from harness import (SCRATCH, caught, equal, forged, ranks, report, run_manual,
                     run_tests)
from profring.parquet import convert

SLOW_RANK, FIRST_SLOW_STEP = 171, 13
# The compiler's higher tiers and the verifier are much of so short a life.
JAVA = ("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData "
        "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote")

os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1",
                  PYSPARK_PYTHON=sys.executable, JAVA_TOOL_OPTIONS=JAVA)
# The executors work under this folder, which is otherwise the installation.
os.environ["SPARK_HOME"] = str(SCRATCH)
for name in "bin", "jars", "python":
    (SCRATCH / name).symlink_to(Path(pyspark.__file__).parent / name)
(SCRATCH / "RELEASE").touch()

spark = SparkSession.builder.master("local-cluster[2,1,1024]").config(map={
    "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.local.dir": str(SCRATCH), "spark.sql.shuffle.partitions": 2,
    "spark.default.parallelism": 2, "spark.sql.codegen.wholeStage": "false",
    "spark.network.timeout": "600s", "spark.rpc.askTimeout": "600s",
    "spark.python.authenticate.socketTimeout": "600s",
    "spark.scheduler.minRegisteredResourcesRatio": 1, "spark.cores.max": 2,
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s"}).getOrCreate()


def test_duckdb_spark_and_the_report_find_the_same_slow_rank():
    ranks("job", 256, 30, SLOW_RANK, FIRST_SLOW_STEP)
    names = run_manual()
    wanted = (f"node{SLOW_RANK // 8}", 1000 + SLOW_RANK, "backward", FIRST_SLOW_STEP)
    equal(names["by_duckdb"], [wanted])
    equal(list(map(tuple, names["by_spark"])), [wanted])

    def lagging(*flags):
        found = report("job", *flags)
        return [(stream["host"], stream["pid"], lag["name"]) for lag in found["lagging"]
                for stream in [found["streams"][lag["stream_index"]]]]

    equal(lagging(), [wanted[:3]])
    equal(lagging("--run", f"1-{FIRST_SLOW_STEP - 1}"), [])
    equal(lagging("--run", FIRST_SLOW_STEP), [wanted[:3]])
    equal(spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size(), 3)


def test_a_bad_capture_is_named_and_the_rest_read_as_their_parquet():
    Path("junk.profcap").write_text("junk" * 10)
    paths = ["junk.profcap", forged("lossy")]
    with caught() as warnings:
        frame = profring.spark.read(spark, paths, "dma")
    assert "left out" in warnings[0] and "junk.profcap" in warnings[0], warnings
    assert "LossWarning" in warnings[1] and "lossy.profcap" in warnings[1], warnings
    convert(paths, output="out")
    rows = frame.collect()
    assert rows
    equal(rows, spark.read.parquet(os.path.abspath("out/dma")).collect())


def test_a_long_stream_is_shared_out_by_runs():
    path, = ranks("job", 1, 9)
    frame = profring.spark.read(spark, path, split_bytes=100)
    rows = frame.selectExpr("*", "spark_partition_id() AS part").collect()
    equal({row.part for row in rows}, {0, 1})
    wanted = [tuple(row.values())
              for row in profring.open(path).table("span", origin=True).rows()]
    equal([row[:-1] for row in rows], wanted)
    convert(path, output="out")
    equal(spark.read.parquet(os.path.abspath("out/span")).collect(), wanted)


try:
    run_tests()
finally:
    spark.stop()
