"""Makes all that is in a picture visible, in 8-bit colour with no transparency."""

from PIL import Image

GROUNDS = (255, 0, 128)  # shades of grey, the most natural first
NEAR = 48  # shades that are hard to tell from a ground


def visible(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        picture = _stretched(picture)
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    picture = picture.convert("RGBA")
    ink = picture.convert("L").histogram(alpha := picture.getchannel("A"))
    shade = min(GROUNDS, key=lambda shade: sum(ink[max(shade - NEAR, 0) : shade + NEAR]))
    ground = Image.new("RGB", picture.size, (shade,) * 3)
    ground.paste(picture, mask=alpha)
    return ground


def _stretched(picture: Image.Image) -> Image.Image:
    """Pillow would cut deep values off at 255, which leaves most such pictures white, or black."""
    import numpy as np

    values = np.array(picture, np.float32)
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if known.size else (0, 0)
    if low == high:
        low, high = 0, 65535 if picture.mode != "F" else 1
    values = np.nan_to_num((values - low) / (high - low), copy=False)
    return Image.fromarray((values.clip(0, 1) * 255).round().astype(np.uint8))
