"""The API of a running store: ingestion, the running ranking, alerts, marks and daily lists."""
