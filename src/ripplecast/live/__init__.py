"""Running on a feed: the store, ingestion, the running ranking and alerts."""
