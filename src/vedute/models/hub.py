"""Pinned weights, from the Hugging Face hub or a folder. Only the bytes of the tensors that are needed are fetched."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vedute.errors import ModelError

Tensors = dict[str, np.ndarray]


@dataclass(frozen=True)
class Source:
    """A run of bytes in one file of one revision of a hub repository."""

    repo: str
    revision: str
    file: str
    start: int
    stop: int
    sha256: str


@contextmanager
def fetched(source: Source, folder: Path) -> Iterator[Path]:
    """Yield a file in `folder` with the source's bytes. It stays if the work is interrupted, so that it can resume."""
    part = folder / f"{source.sha256[:16]}.part"
    with part.open("ab") as out:
        if out.tell() < source.stop - source.start:
            for chunk in _chunks(source, source.start + out.tell()):
                out.write(chunk)
    with part.open("rb") as written:
        intact = hashlib.file_digest(written, "sha256").hexdigest() == source.sha256
    if not intact:
        part.unlink()
        raise ModelError(f"{source.file} of {source.repo} is damaged, or not revision {source.revision}: try again")
    yield part
    part.unlink()


@contextmanager
def tensors(header: Source, body: Source, folder: Path) -> Iterator[Tensors]:
    """The float32 tensors of a safetensors file that lie within `body`, memory-mapped."""
    with fetched(header, folder) as listing, fetched(body, folder) as part:
        entries = json.loads(listing.read_bytes())
        entries.pop("__metadata__", None)
        values = np.memmap(part, dtype="<f4", mode="r")
        found = {}
        for name, entry in entries.items():
            start, stop = (header.stop + offset - body.start for offset in entry["data_offsets"])
            if start >= 0 and stop <= values.nbytes:
                found[name] = values[start // 4 : stop // 4].reshape(entry["shape"])
        del values
        yield found
        found.clear()  # Windows cannot delete a file that is still mapped.


def _chunks(source: Source, start: int) -> Iterator[bytes]:
    folder = os.environ.get("VEDUTE_MODELS")
    name = source.repo.split("/")[1]
    try:
        yield from _read(Path(folder, name, source.file), start, source.stop) if folder else _download(source, start)
    except Exception as error:  # The hub's client raises its HTTP library's errors, and has changed that library.
        raise ModelError(
            f"cannot get {source.file} of the model {source.repo}: {error}\n"
            f"Connect to the internet once, or fetch it on another machine with\n"
            f"  hf download {source.repo} {source.file} --revision {source.revision} --local-dir FOLDER/{name}\n"
            f"then copy FOLDER here and set VEDUTE_MODELS=FOLDER."
        ) from error


def _read(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        for offset in range(start, stop, 1 << 20):
            yield file.read(min(1 << 20, stop - offset))


def _download(source: Source, start: int) -> Iterator[bytes]:
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import tqdm

    url = hf_hub_url(source.repo, source.file, revision=source.revision)
    # The models are public, so the request carries no token and no description of this machine.
    headers = {"Range": f"bytes={start}-{source.stop - 1}", "Accept-Encoding": "identity", "User-Agent": "vedute"}
    size = source.stop - source.start
    with get_session().stream("GET", url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT) as response:
        response.raise_for_status()
        if response.status_code != 206 and start:
            raise OSError("the server does not honour byte ranges")
        label, done = f"Downloading {source.repo}", start - source.start
        with tqdm(desc=label, total=size, initial=done, unit="B", unit_scale=True, disable=size < 1 << 20) as bar:
            for chunk in response.iter_bytes(1 << 20):
                bar.update(len(chunk))
                yield chunk
