"""The server against the command line and the library, under overload, and call by call. All on loopback.

python -m benchmarks.serving DATA [--gallery DIR] [--parts throughput latency overload churn calls] [--large]
"""

import argparse
import base64
import csv
import io
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from vedute import Gallery, Recognizer

VEDUTE = (sys.executable, "-m", "vedute")
BOUNDARY = "5f1c0d7e9a3b4c68"
REPEATS = 3  # of each call in the table


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes | None = None
    kind: str = f"multipart/form-data; boundary={BOUNDARY}"

    def send(self, connection: HTTPConnection) -> tuple[int, bytes]:
        connection.request(self.method, self.path, self.body, {"Content-Type": self.kind})
        answer = connection.getresponse()
        return answer.status, answer.read()

    def make(self, port: int) -> bytes:
        """On a connection of its own, whose cost thus counts."""
        with connect(port) as connection:
            status, content = self.send(connection)
        assert status < 300, (self.path, status, content)
        return content


@dataclass(frozen=True)
class Bench:
    port: int
    gallery: Path
    photos: list[Path]
    seconds: float
    large: bool


def connect(port: int) -> closing[HTTPConnection]:
    return closing(HTTPConnection("127.0.0.1", port, timeout=120))


def upload(path: str, *photos: bytes, name: str | None = None) -> Call:
    parts = [('name="photo"; filename="a.jpg"', photo) for photo in photos]
    parts += [('name="name"', name.encode())] if name else []
    body = b"".join(
        f"--{BOUNDARY}\r\nContent-Disposition: form-data; {head}\r\n\r\n".encode() + content + b"\r\n"
        for head, content in parts
    )
    return Call("POST", path, body + f"--{BOUNDARY}--\r\n".encode())


def annotate(*photos: bytes) -> Call:
    requests = [{"image": {"content": base64.b64encode(p).decode()}, "features": [{"type": 2}]} for p in photos]
    return Call("POST", "/v1/images:annotate", json.dumps({"requests": requests}).encode(), "application/json")


def enlarged(path: Path) -> bytes:
    """A phone's 12 megapixels, with enough grain for a phone's file size."""
    pixels = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000))).clip(0, 247)
    grain = np.random.default_rng(0).integers(0, 8, (3000, 4000, 1), np.uint8)
    Image.fromarray(pixels + grain).save(encoded := io.BytesIO(), "JPEG", quality=90)
    return encoded.getvalue()


def milliseconds(task: Callable[[], object]) -> float:
    start = time.perf_counter()
    task()
    return 1000 * (time.perf_counter() - start)


@contextmanager
def serving(gallery: Path) -> Iterator[int]:
    line = [*VEDUTE, "serve", "--gallery", str(gallery), "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(int(found[1]) for said in server.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", said)))
        finally:
            server.terminate()
            print(*(said for said in server.stderr if "Ctrl+C" not in said), sep="", end="", file=sys.stderr)


def throughput(bench: Bench) -> None:
    """The command line is timed from its tenth answer, so its start-up does not count against it."""
    line = [*VEDUTE, "recognize", *map(str, bench.photos), "--gallery", str(bench.gallery), "--format", "jsonl"]
    calls = [upload("/v1/recognize", photo.read_bytes()) for photo in bench.photos]
    for _ in range(2):
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as command:
            answers = [time.perf_counter() for _ in command.stdout]
        assert len(answers) == len(calls)
        alone = (len(answers) - 10) / (answers[-1] - answers[9])
        with ThreadPoolExecutor(8) as clients:
            served = 1000 * len(calls) / milliseconds(lambda: list(clients.map(lambda c: c.make(bench.port), calls)))
        print(f"photos/s: command line {alone:.1f}, 8 clients {served:.1f} ({served / alone:.0%})")


def latency(bench: Bench) -> None:
    """Each photo goes through the library and the server in turn."""
    small, large = [p.read_bytes() for p in bench.photos[:40]], [enlarged(p) for p in bench.photos[:5]] * 3
    with Gallery.open(bench.gallery) as gallery, threadpool_limits(1):
        recognizer = Recognizer(gallery)
        recognizer.recognize(small[0])
        for photos in (small, large):
            tasks = [
                (partial(recognizer.recognize, p), partial(upload("/v1/recognize", p).make, bench.port)) for p in photos
            ]
            direct, served = np.median([[milliseconds(task) for task in pair] for pair in tasks], axis=0)
            size = statistics.mean(map(len, photos)) / 1e6
            print(f"median ms, {size:.2f} MB: library {direct:.1f}, one client {served:.1f} ({served - direct:+.1f})")


def crowd(bench: Bench, photos: list[bytes]) -> Counter[int | str]:
    """200 clients that ask again at once, whatever Retry-After says."""
    calls = [upload("/v1/recognize", photo) for photo in photos]
    end = time.monotonic() + bench.seconds

    def client(seed: int) -> Counter[int | str]:
        seen, choices = Counter[int | str](), random.Random(seed)
        with connect(bench.port) as connection:
            try:
                while time.monotonic() < end:
                    seen[choices.choice(calls).send(connection)[0]] += 1
            except OSError as error:
                seen[type(error).__name__] += 1
        return seen

    with ThreadPoolExecutor(200) as clients:
        return sum(clients.map(client, range(200)), Counter())


def overload(bench: Bench) -> None:
    """The crowd has a process of its own, so that its threads do not delay the clock."""
    health, memory = [], []
    photos = [enlarged(p) for p in bench.photos[:3]] if bench.large else [p.read_bytes() for p in bench.photos]
    with ProcessPoolExecutor(1) as other:
        answers, start = other.submit(crowd, bench, photos), time.monotonic()
        while not answers.done():
            health.append(milliseconds(partial(Call("GET", "/health").make, bench.port)))
            if time.monotonic() - start >= len(memory) * bench.seconds / 6:
                metrics = Call("GET", "/metrics").make(bench.port).decode()
                memory.append(round(float(re.search(r"\nprocess_resident_memory_bytes (.+)", metrics)[1]) / 1e6))
            time.sleep(0.05)
    print(f"200 clients for {bench.seconds:g} s: answers {dict(answers.result())}")
    median, high, worst = np.percentile(health, [50, 99, 100])
    print(f"health ms, {len(health)} probes: median {median:.1f}, 99th percentile {high:.1f}, worst {worst:.1f}")
    print(f"resident MB, every {bench.seconds / 6:.3g} s: {memory}")


def churn(bench: Bench) -> None:
    """Four clients ask, while a landmark of five photos comes and goes by the API and another by the command line."""
    asked, taught, added = bench.photos[10:], bench.photos[:5], bench.photos[5:10]
    end = time.monotonic() + bench.seconds
    seen = {name: Counter[object]() for name in ("recognize's status", "photos listed", "changes")}

    def ask(seed: int) -> None:
        choices = random.Random(seed)
        with connect(bench.port) as connection:
            while time.monotonic() < end:
                photo = choices.choice(choices.choice([asked, taught, added])).read_bytes()
                seen["recognize's status"].update([upload("/v1/recognize", photo).send(connection)[0]])
                listed = json.loads(Call("GET", "/v1/landmarks?q=churn").make(bench.port))["landmarks"]
                seen["photos listed"].update(landmark["photos"] for landmark in listed)

    def by_api() -> None:
        while time.monotonic() < end:
            upload("/v1/landmarks", *(photo.read_bytes() for photo in taught), name="churn a").make(bench.port)
            Call("DELETE", "/v1/landmarks/churn-a").make(bench.port)
            seen["changes"]["API"] += 2

    def by_command() -> None:
        while time.monotonic() < end:
            for words in (["add", bench.gallery, *added], ["remove", bench.gallery]):
                subprocess.run([*VEDUTE, *words, "--landmark", "churn b"], check=True, capture_output=True)
            seen["changes"]["command line"] += 2

    with ThreadPoolExecutor(6) as pool:
        for task in [pool.submit(by_api), pool.submit(by_command), *(pool.submit(ask, seed) for seed in range(4))]:
            task.result()
    print(*(f"{name}: {dict(counts)}" for name, counts in seen.items()), sep="\n")


def calls(bench: Bench) -> None:
    def row(name: str, *cells: Sequence[float]) -> None:
        print(f"| {name} | {' | '.join(f'{statistics.median(cell):,.1f}' for cell in cells)} |")

    def timed(call: Call) -> float:
        return milliseconds(partial(call.make, bench.port))

    def repeated(name: str, *cases: Call) -> None:
        row(name, *([timed(call) for _ in range(REPEATS)] for call in cases))

    small, large = bench.photos[0].read_bytes(), [enlarged(photo) for photo in bench.photos[:16]]
    print(f"Small: {len(small) / 1e3:.0f} kB. Large: 12 megapixels, {sum(map(len, large)) / 16e6:.1f} MB.")
    print("| Call | Small, ms | Large, ms |\n|---|---|---|")
    for path in ("/v1/recognize", "/v1/recognize?thorough=true", "/v1/search", "/v1/preview"):
        repeated(f"POST {path}", upload(path, small), upload(path, large[0]))
    repeated("POST /v1/images:annotate (1 small, 10 large)", annotate(small), annotate(*large[:10]))
    times: list[list[list[float]]] = [[], []]
    for _ in range(REPEATS):
        for photos, found in zip(([small], large), times, strict=True):
            steps = (upload("/v1/landmarks", *photos, name="benchmark"), Call("GET", "/v1/landmarks/benchmark"))
            found.append([timed(call) for call in (*steps, Call("DELETE", "/v1/landmarks/benchmark"))])
    for step, name in enumerate(("POST /v1/landmarks", "GET /v1/landmarks/ID", "DELETE /v1/landmarks/ID")):
        row(f"{name} (1 small, 16 large)", *([repeat[step] for repeat in found] for found in times))
    repeated("GET /v1/landmarks (1, up to 1,000)", *(Call("GET", f"/v1/landmarks?limit={n}") for n in (1, 1000)))
    added = [json.loads(upload("/v1/landmarks", p, name="benchmark").make(bench.port)) for p in large[:REPEATS]]
    references = [f"/v1/references/{taught['references'][0]['id']}" for taught in added]
    row("GET /v1/references/ID/picture", [timed(Call("GET", f"{path}/picture")) for path in references])
    row("DELETE /v1/references/ID", [timed(Call("DELETE", path)) for path in references])
    for path in ("/v1/landmarks?q=nowhere", "/v1/info", "/health", "/metrics", "/openapi.json", "/"):
        repeated(f"GET {path}", Call("GET", path))


def main() -> None:
    parts = {part.__name__: part for part in (throughput, latency, overload, churn, calls)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--gallery", type=Path, help="use a copy of this one, rather than add references-900.csv")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--photos", type=int, default=160)
    parser.add_argument("--seconds", type=float, default=60, help="of overload and of churn")
    parser.add_argument("--large", action="store_true", help="overload with photos of 12 megapixels")
    arguments = parser.parse_args()
    folder = arguments.data / "landmarks"
    with (folder / "queries.csv").open(encoding="utf-8") as file:
        photos = random.Random(0).sample([folder / row["file"] for row in csv.DictReader(file)], arguments.photos)
    with tempfile.TemporaryDirectory() as scratch:
        gallery = Path(scratch, "gallery")
        if arguments.gallery:
            shutil.copytree(arguments.gallery, gallery)
        else:
            subprocess.run([*VEDUTE, "add", gallery, folder / "references-900.csv"], check=True)
        with serving(gallery) as port:
            print(json.loads(Call("GET", "/v1/info").make(port))["gallery"])
            for name in arguments.parts:
                parts[name](Bench(port, gallery, photos, arguments.seconds, arguments.large))


if __name__ == "__main__":
    main()
