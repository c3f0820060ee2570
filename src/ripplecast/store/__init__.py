"""The store: Parquet segments that never change, listed in an SQLite catalogue."""
