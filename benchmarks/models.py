"""The cosines between the int8 models' vectors and those of transformers in float32, with its own preprocessing."""

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoProcessor

from benchmarks.bench import Bench, print_table
from scripts.embed_atlas import prompts
from vedute.atlas import load_atlas
from vedute.models import REVISIONS, embed_text, unit

COUNT = 48


@torch.inference_mode()
def main() -> None:
    bench = Bench(**vars(Bench.parser(__doc__).parse_args()))
    rows = np.random.default_rng(0).choice(len(bench.photos), COUNT, replace=False)
    images = [Image.open(bench.photos[row]).convert("RGB") for row in rows]
    texts = [prompts(landmark)[0].lower() for landmark in load_atlas().landmarks[:: len(load_atlas().rows) // COUNT]]
    (siglip, siglip_revision), (dino, dino_revision) = REVISIONS.items()
    given = AutoProcessor.from_pretrained(siglip, revision=siglip_revision)(
        images=images, text=texts, padding="max_length", max_length=64, return_tensors="pt"
    )
    semantic = AutoModel.from_pretrained(siglip, revision=siglip_revision)(**given)
    # Vedute squashes a photo where DINOv2's processor would crop it.
    squashed = {"size": {"height": 224, "width": 224}, "do_center_crop": False, "resample": Image.Resampling.BILINEAR}
    given = AutoImageProcessor.from_pretrained(dino, revision=dino_revision, **squashed)(images, return_tensors="pt")
    visual = AutoModel.from_pretrained(dino, revision=dino_revision)(**given)
    pairs = {
        "SigLIP2, image": (bench.semantic[rows], semantic.image_embeds),
        "SigLIP2, text": (np.array([*map(embed_text, texts)]), semantic.text_embeds),
        "DINOv2-S": (bench.visual[rows], visual.pooler_output),
    }
    cosines = {name: (ours * unit(theirs.numpy())).sum(axis=1) for name, (ours, theirs) in pairs.items()}
    print_table("Cosine", {name: {"mean": found.mean(), "least": found.min()} for name, found in cosines.items()})


if __name__ == "__main__":
    main()
