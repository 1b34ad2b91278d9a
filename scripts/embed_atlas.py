"""Remakes the atlas's text embeddings. Run it after any change to the atlas or to scenes.txt, and then the two fits."""

import argparse
from pathlib import Path

import numpy as np
from rich.progress import track

from vedute.atlas import Landmark, fold, load_atlas
from vedute.atlas.atlas import EMBEDDINGS, table_checksum
from vedute.models import embed_text, unit
from vedute.parallel import ordered_map

SCENES = Path(__file__).with_name("scenes.txt")
CENTRING = 0.5  # Taking away part of what all names share sets them further apart; taking all of it harms.
CROWD = 10


def prompts(landmark: Landmark) -> list[str]:
    name, city, country = landmark.name, landmark.city, landmark.country
    place = city if city and fold(city) not in fold(name) else country
    where = f"{city}, {country}" if city else country
    return [f"a photo of {name}, {place}.", name, f"{name} in {where} - stock photo"]


def embedded(texts: list[str], kept: Path) -> np.ndarray:
    """Only texts that the file `kept` lacks go through the model."""
    known: dict[str, np.ndarray] = {}
    if kept.exists():
        with np.load(kept) as stored:
            known = dict(zip(stored["texts"].tolist(), stored["vectors"], strict=True))
    new = [text for text in dict.fromkeys(texts) if text not in known]
    known |= zip(new, track(ordered_map(embed_text, new), "Embedding", len(new)), strict=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    np.savez(kept, texts=list(known), vectors=list(known.values()))
    return np.array([known[text] for text in texts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/described"), help="where embeddings are kept")
    kept, landmarks = parser.parse_args().work / "texts.npz", load_atlas().landmarks
    names = embedded([prompt for landmark in landmarks for prompt in prompts(landmark)], kept)
    names = unit(names.reshape(len(landmarks), -1, names.shape[1]).sum(axis=1))
    lines = [line for line in SCENES.read_text(encoding="utf-8").splitlines() if line and not line.startswith("#")]
    decoys = embedded([f"a photo of {line}." for line in lines], kept)
    names, decoys = (unit(vectors - CENTRING * names.mean(axis=0)) for vectors in (names, decoys))
    crowding = np.sort(names @ names.T, axis=1)[:, -CROWD - 1 : -1].mean(axis=1)
    arrays = {"landmarks": names, "decoys": decoys, "crowding": crowding}
    np.savez(EMBEDDINGS, table=table_checksum(), **{name: array.astype(np.float16) for name, array in arrays.items()})


if __name__ == "__main__":
    main()
