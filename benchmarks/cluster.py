"""A Spark cluster on this machine, for the benchmark and the tests."""

import os
import sys
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession


def loopback_session(scratch: Path, megabytes: int = 512, java_options: str = "") -> SparkSession:
    """Two executor processes of one core each, which listen on 127.0.0.1 only."""
    # Workers write their logs under Spark's home, so give it one outside the installed package.
    for folder in ("bin", "jars", "python"):
        (scratch / folder).symlink_to(Path(pyspark.__file__).parent / folder)
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_HOME=str(scratch),
        SPARK_SCALA_VERSION="2.13",
        PYSPARK_PYTHON=sys.executable,
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": java_options,
        "spark.executor.extraJavaOptions": java_options,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": str(scratch),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
        "spark.executor.memory": f"{megabytes}m",
        "spark.python.worker.idleTimeoutSeconds": "120",
        "spark.python.worker.killOnIdleTimeout": "true",
        "spark.executorEnv.NUMBA_NUM_THREADS": "1",
        "spark.executorEnv.POLARS_MAX_THREADS": "1",
    }
    return SparkSession.builder.master(f"local-cluster[2,1,{megabytes}]").config(map=settings).getOrCreate()
