"""What Prometheus is told. No label holds a request's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from vedute.server.capacity import Capacity


class Metrics:
    def __init__(self, photos: Capacity, uploads: Capacity) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("vedute_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram("vedute_request_seconds", "Time to answer.", ["route"], registry=registry)
        self._photos = Counter("vedute_photos", "Photos asked about.", ["outcome"], registry=registry)
        for outcome in ("named", "refused", "unreadable"):
            self._photos.labels(outcome)
        Gauge("vedute_held_photos", "Photos waiting or under way.", registry=registry).set_function(lambda: photos.held)
        Gauge("vedute_held_bytes", "Bytes of uploads in hand.", registry=registry).set_function(lambda: uploads.held)

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def judged(self, outcome: str) -> None:
        self._photos.labels(outcome).inc()
