"""`forecast`, `rank`, `trees` and `train` on Spark DataFrames, with the same results as on one machine."""

from importlib.util import find_spec

if find_spec("pyspark") is None:
    raise ImportError("This needs PySpark: pip install pyspark pandas.")

from ripplecast.spark.jobs import forecast, rank, train, trees

__all__ = ["forecast", "rank", "train", "trees"]
