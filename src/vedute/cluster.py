"""A Dask cluster as a pool of workers. Dask itself runs again what a lost worker had in hand."""

import re
import secrets
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from threadpoolctl import threadpool_limits

from vedute.errors import ClusterError, UsageError, VeduteError, import_extra

CONNECT_SECONDS = 3
DESERTED_SECONDS = 30  # to wait for a first worker, or for another after the last
RECOUNT_SECONDS = 2  # between two counts of the workers, which come and go
KEPT_FUNCTIONS = 8
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}")

# On a worker. A function may hold a vocabulary of megabytes, so it travels once and not with each item.
_functions: dict[str, Callable[[Any], Any]] = {}


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    """Never starts a cluster of its own, as Dask does when it is given no address."""
    if not _ADDRESS.fullmatch(address) or not 0 < int(address.rpartition(":")[2]) < 1 << 16:
        raise UsageError(f"'{address}' is no scheduler's address, which is like tcp://HOST:8786")
    distributed = import_extra("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # What answers at a wrong port makes Dask raise nearly any type.
        cause = error.__cause__ or error
        raise ClusterError(f"no Dask scheduler answers at {address} ({_told(cause)})") from error
    # Dask warns of any item over 10 MB, as a RAW file is.
    warnings.filterwarnings("ignore", "Sending large graph", UserWarning, "distributed")
    try:
        yield Cluster(client, address)
    finally:
        client.close()


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._tokens: dict[Callable[[Any], Any], str] = {}
        self._threads, self._counted = 0, -float("inf")

    def size(self) -> int:
        if time.monotonic() - self._counted > RECOUNT_SECONDS:
            with self._naming_failures():
                self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return max(1, self._threads)

    def submit(self, function: Callable[[Any], Any], item: Any) -> "Job":
        with self._naming_failures():
            if function not in self._tokens:
                self._tokens[function] = secrets.token_hex(8)
                self._share(function)
            return Job(self, function, item, self._start(function, item))

    def result(self, job: "Job") -> Any:
        with self._naming_failures():
            while isinstance(outcome := self._wait(job.future), _Newcomer):
                self._share(job.function, [outcome.address])
                job.future = self._start(job.function, job.item)
        return outcome[0]

    def _start(self, function: Callable[[Any], Any], item: Any) -> Any:
        return self._client.submit(_Call(self._tokens[function], item), key=f"vedute-{secrets.token_hex(16)}")

    def _share(self, function: Callable[[Any], Any], workers: list[str] | None = None) -> None:
        answers = self._client.run(_install, self._tokens[function], function, workers=workers, on_error="return")
        for worker, answer in answers.items():
            if answer != version("vedute") and not isinstance(answer, OSError):  # OSError: it has just been lost.
                found = f"has {answer}" if isinstance(answer, str) else f"cannot run it ({_told(answer)})"
                raise ClusterError(f"every worker needs Vedute {version('vedute')}, and {worker} {found}")

    def _wait(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=DESERTED_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise
                if not self._client.nthreads():
                    raise ClusterError(f"the cluster at {self._address} has no workers: start some") from None

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except VeduteError:
            raise
        except Exception as error:
            closed = import_extra("distributed.comm", "cluster").CommClosedError
            lost = isinstance(error, CancelledError | closed) or self._client.status != "running"
            cause = "the connection to its scheduler was lost" if lost else _told(error)
            raise ClusterError(f"the cluster at {self._address} failed: {cause}") from error


class Job:
    """It keeps its item, in case it reaches a worker that lacks the function."""

    def __init__(self, cluster: Cluster, function: Callable[[Any], Any], item: Any, future: Any) -> None:
        self._cluster, self.function, self.item, self.future = cluster, function, item, future

    def done(self) -> bool:
        return bool(self.future.done())

    def result(self) -> Any:
        return self._cluster.result(self)


class _Newcomer:
    """The answer of a worker that joined after the function was shared."""

    def __init__(self, address: str) -> None:
        self.address = address


class _Call:
    """Holds the item out of Dask's sight: it would take a tuple, a string or a dataclass apart, in search of tasks."""

    def __init__(self, token: str, item: Any) -> None:
        self._token, self._item = token, item

    def __call__(self) -> tuple[Any] | _Newcomer:
        if (function := _functions.get(self._token)) is None:
            return _Newcomer(import_extra("distributed", "cluster").get_worker().address)
        return (function(self._item),)


def _install(token: str, function: Callable[[Any], Any]) -> str:
    threadpool_limits(1, user_api="blas")  # as in local threads, so that sums are rounded alike
    _functions[token] = function
    for old in list(_functions)[:-KEPT_FUNCTIONS]:
        del _functions[old]
    return version("vedute")


def _told(error: BaseException) -> str:
    if isinstance(error, OSError) and "ConnectionRefusedError" in str(error):
        return "connection refused"
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")[:300]
