"""Makes an image for each sequence, in the two forms that most towers take."""

import inspect
from dataclasses import dataclass
from typing import Any

import torch

from memest._native import engine

#: Patches along each side, where the tower takes any size.
_GRID = 8


@dataclass(frozen=True)
class Images:
    #: For the model's forward.
    inputs: dict[str, Any]
    #: That each image fills in its sequence.
    tokens: int


def _pixels(model: Any, count: int) -> dict[str, Any]:
    """Patches in a row with their grid, or else whole images."""
    vision = model.config.vision_config
    takes = inspect.signature(model.get_image_features).parameters
    if "image_grid_thw" in takes:
        width = 3 * getattr(vision, "temporal_patch_size", 1) * vision.patch_size**2
        return {
            "pixel_values": torch.rand(count * _GRID**2, width, dtype=model.dtype),
            "image_grid_thw": torch.tensor([[1, _GRID, _GRID]] * count),
        }
    size = vision.image_size
    sides = [size, size] if isinstance(size, int) else list(size)
    needs_sizes = "image_sizes" in takes and takes["image_sizes"].default is inspect.Parameter.empty
    sizes = {"image_sizes": torch.tensor([sides] * count)} if needs_sizes else {}
    return {"pixel_values": torch.rand(count, 3, *sides, dtype=model.dtype), **sizes}


def add_images(model: Any, ids: Any) -> Images:
    """Writes the images' tokens into `ids`, after each sequence's first."""
    if getattr(model.config, "vision_config", None) is None:
        raise engine.InputError("it has no vision_config; leave --images out")
    count, seq = ids.shape
    inputs = _pixels(model, count)
    with torch.no_grad():
        features = model.get_image_features(**inputs).pooler_output
    tokens = sum(one.numel() // one.shape[-1] for one in features) // count
    if tokens >= seq:
        raise engine.InputError(
            f"an image fills {tokens} tokens; raise --seq, or lower the config's image_size"
        )
    ids[:, 1 : 1 + tokens] = model.config.image_token_id
    if "mm_token_type_ids" in (takes := inspect.signature(model.forward).parameters):
        inputs["mm_token_type_ids"] = (ids == model.config.image_token_id).int()
    elif "token_type_ids" in takes:
        inputs["token_type_ids"] = (ids == model.config.image_token_id).int()
    return Images(inputs, tokens)
