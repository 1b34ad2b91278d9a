"""A real scheduler and real worker processes, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from itertools import count, islice

import pytest
from distributed import Client, LocalCluster

from benchmarks.faults import content, crops
from vedute import Gallery, Recognizer, cluster
from vedute.errors import ClusterError, UsageError
from vedute.gallery import adding
from vedute.parallel import AHEAD, Ready, ordered_map
from vedute.samples import sample_photos

WORKER = "--host 127.0.0.1 --nthreads 1 --no-dashboard --dashboard-address 127.0.0.1:0 --no-nanny --memory-limit 0"


def lone_scheduler():
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=0, host="127.0.0.1", scheduler_port=0, processes=True, scheduler_kwargs=quiet)


class Workers:
    """They run in a folder of their own, where the tests' relative paths lead nowhere."""

    def __init__(self, address, folder, stack):
        self.address, self._folder, self._stack, self._running = address, folder, stack, []

    def start(self, wanted=2):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, *WORKER.split()]
        while len(self._running) < wanted:
            process = self._stack.enter_context(subprocess.Popen(command, cwd=self._folder))
            self._stack.callback(process.kill)
            self._running.append(process)
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(wanted, timeout=300)

    def kill_one(self):
        (victim := self._running.pop(0)).kill()
        victim.wait()

    def pids(self):
        return {process.pid for process in self._running}


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    with lone_scheduler() as scheduler, ExitStack() as stack:
        yield Workers(scheduler.scheduler_address, tmp_path_factory.mktemp("workers"), stack)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 60)


def test_items_arrive_whole_in_order_and_only_a_little_ahead(workers):
    workers.start()
    items = [(len, "abc"), {"a": [1]}, "vedute-0", None]  # Dask would run the first as a task.
    assert list(ordered_map(lambda item: item, [*items, Ready(7)], workers.address)) == [*items, 7]
    source = count()
    assert set(islice(ordered_map(lambda _: os.getpid(), source, workers.address), 40)) <= workers.pids()
    assert next(source) <= 40 + 2 * AHEAD


def test_an_error_on_a_worker_is_named(workers):
    workers.start()
    with pytest.raises(ClusterError, match="ZeroDivisionError"):
        list(ordered_map(lambda x: 1 // x, [1, 0], workers.address))


def test_a_worker_of_another_release_is_refused(workers, monkeypatch):
    workers.start()
    monkeypatch.setattr(cluster, "version", lambda _: "99")
    with pytest.raises(ClusterError, match="every worker needs Vedute 99"):
        list(ordered_map(abs, [1], workers.address))


def test_adding_and_recognising_equal_the_local_ones_with_a_worker_killed(workers, tmp_path, monkeypatch):
    workers.start()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(adding, "BATCH", 4)
    photos = [photo.relative_to(tmp_path) for photo in crops(tmp_path / "photos", 20, 5)]
    photos[3].write_bytes(b"no photo")

    def kill_half_way(report):
        if report.done == 8:
            workers.kill_one()

    with Gallery.open("here", create=True) as here, Gallery.open("there", create=True) as there:
        report = there.add("photos", progress=kill_half_way, scheduler=workers.address)
        assert len(workers.pids()) == 1
        assert report == here.add("photos") and (report.added, len(report.errors)) == (19, 1)
        assert content(there) == content(here)
        queries = [shutil.copy(sample_photos()[0], "palace.jpg"), *photos[2:4], "gone.jpg", photos[-1].read_bytes()]
        for recognizer in (Recognizer(here), Recognizer()):
            expected = list(recognizer.recognize_many(queries))
            assert list(recognizer.recognize_many(queries, scheduler=workers.address)) == expected
            assert [bool(result.error) for result in expected] == [False, False, True, True, False]


def test_a_worker_that_joins_half_way_takes_over(workers):
    workers.start(1)
    found = ordered_map(lambda number: (number, os.getpid()), range(30), workers.address)
    first = next(found)
    while workers.pids():
        workers.kill_one()
    workers.start(1)
    numbers, pids = zip(first, *found, strict=True)
    assert numbers == tuple(range(30)) and {pids[-1]} == workers.pids() != {pids[0]}


def test_a_cluster_without_workers_is_given_up_on(monkeypatch):
    monkeypatch.setattr(cluster, "DESERTED_SECONDS", 0.2)
    with lone_scheduler() as scheduler, pytest.raises(ClusterError, match="has no workers"):
        list(ordered_map(abs, [1], scheduler.scheduler_address))


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"no Dask scheduler answers at {address}"):
            list(ordered_map(abs, [1], address))


@pytest.mark.parametrize("address", ["", "tcp://", "tcp://127.0.0.1", "tcp://127.0.0.1:99999"])
def test_a_malformed_address_starts_no_cluster(address):
    with pytest.raises(UsageError, match="no scheduler's address"):
        list(ordered_map(abs, [1], address))
