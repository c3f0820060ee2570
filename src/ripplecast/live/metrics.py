"""What a live system counts, in Prometheus' terms."""

from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = partial(Counter, namespace="ripplecast", registry=self.registry)
        gauge = partial(Gauge, namespace="ripplecast", registry=self.registry)
        histogram = partial(Histogram, namespace="ripplecast", registry=self.registry)
        self.received = counter("events_received", "Events that this server has stored.")
        self.batches = counter("batches", "Batches posted, by the status of the answer.", ["status"])
        self.failures = counter("failures", "Failed rounds of background work.", ["task"])
        self.storing = histogram("store_seconds", "Time to put a batch on the disk.")
        self.ranking = histogram("ranking_seconds", "Time to take in new events and rank.")
        self.stored = gauge("events_stored", "Events ever stored, by any process.")
        self.backlog = gauge("events_backlog", "Stored events that the ranking has not seen yet.")
        self.segments = gauge("segments", "Files of events in the store.")
        self.tracked = gauge("posts_tracked", "Posts in memory.")
        self.forecast = gauge("posts_forecast", "Posts that the last ranking had to forecast.")
        self.feed_time = gauge("feed_time_seconds", "The feed's clock, since 1970.")
        self.silence = gauge("feed_silence_seconds", "Time since new events were last seen.")
        self.model_time = gauge(
            "model_time_seconds", "The feed time up to which the model learned; 0 for none."
        )
        self.alerts = gauge(
            "alerts", "Alerts in the store, by the state of their webhook call.", ["delivery"]
        )
        self.disk_free = gauge("disk_free_bytes", "Free space on the store's disk.")
