"""Images, in a form that every provider takes."""

import io
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from vamp.protocol.parts import Image
from vamp.records.blobs import Blobs

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".ico"}
FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "ICO"]
LONGEST_SIDE = 1568  # pixels
OVERLAP = 48  # pixels, so that no line of text is only seen cut in two
TALLEST, WIDEST = 2.5, 4  # times the other side, for a picture that is shown whole
MOST_PARTS = 12
MOST_BYTES = 1_500_000
MOST_PIXELS = 80_000_000
MOST_MENDED = 20_000_000  # bytes
PNG = b"\x89PNG\r\n\x1a\n"


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


@dataclass(frozen=True)
class Shown:
    images: list[Image]
    remark: str  # on what they are of the whole
    next: int | None  # the `start` that shows more


def store_images(blobs: Blobs, name: str, file: BinaryIO, start: int = 1) -> Shown:
    """From that frame, or else that part of a long picture. Raises OSError."""
    picture, frame, frames = _opened(file, start)
    boxes = _parts(*picture.size)
    first = 0 if frames > 1 else min(start, len(boxes)) - 1
    last = min(first + MOST_PARTS, len(boxes))
    labels = [f"{name}, part {index + 1}" if len(boxes) > 1 else name for index in range(first, last)]
    images = [_store(blobs, label, picture.crop(box)) for label, box in zip(labels, boxes[first:], strict=False)]
    remark = f", frame {frame + 1} of {frames}" * (frames > 1)
    remark += f", in overlapping parts: {first + 1} to {last} of {len(boxes)}" * (len(boxes) > 1)
    at, total = (frame + 1, frames) if frames > 1 else (last, len(boxes))
    return Shown(images, remark, at + 1 if at < total else None)


def store_image(blobs: Blobs, name: str, file: BinaryIO) -> Image:
    """As one picture, whatever its shape. Raises OSError."""
    return _store(blobs, name, _opened(file, 1)[0])


def _opened(file: BinaryIO, start: int) -> tuple[Picture, int, int]:
    """A frame, its index, and the number of frames."""
    from PIL import Image as pillow
    from PIL import ImageOps, UnidentifiedImageError

    from vamp.activities.workspace.files.pixels import visible

    try:
        with pillow.open(_mended(file), formats=FORMATS) as original:
            frames = getattr(original, "n_frames", 1)
            original.seek(frame := min(start, frames) - 1)
            if original.width * original.height > MOST_PIXELS:
                raise pillow.DecompressionBombError
            return visible(ImageOps.exif_transpose(original)), frame, frames
    except pillow.DecompressionBombError:
        raise OSError(f"Has over {MOST_PIXELS // 10**6} million pixels. Scale it down first") from None
    except UnidentifiedImageError, SyntaxError, ValueError, EOFError:
        raise OSError(f"Is not an image in one of the formats {', '.join(FORMATS)}") from None


def _parts(width: int, height: int) -> list[tuple[int, int, int, int]]:
    """Scaled to fit whole, a long picture would be too narrow to read."""
    short, long = sorted((width, height))
    if long <= LONGEST_SIDE or long <= short * (TALLEST if height > width else WIDEST):
        return [(0, 0, width, height)]
    size = max(short, LONGEST_SIDE)
    spans = [(at, min(at + size, long)) for at in range(0, long - OVERLAP, size - OVERLAP)]
    return [(0, start, width, end) if height > width else (start, 0, end, height) for start, end in spans]


def _store(blobs: Blobs, name: str, picture: Picture) -> Image:
    """Encodes it anew, which also drops metadata such as where a photo was taken."""
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.info.clear()
    kind, encoded = "png", io.BytesIO()
    picture.save(encoded, kind)
    if encoded.tell() > MOST_BYTES:
        kind, encoded = "jpeg", io.BytesIO()
        picture.save(encoded, kind, quality=85)
    return Image(name=name, media_type=f"image/{kind}", blob=blobs.put(encoded.getvalue()))


def _mended(file: BinaryIO) -> BinaryIO:
    """Browsers skip a PNG's optional chunk if its checksum is wrong. Pillow refuses the whole picture."""
    if file.read(len(PNG)) != PNG or len(data := file.read(MOST_MENDED)) == MOST_MENDED:
        return file
    kept, start = [PNG], 0
    while (kind := data[start + 4 : start + 8]).isalpha() and kind != b"IDAT":
        chunk = data[start : start + 12 + int.from_bytes(data[start : start + 4])]
        if kind[:1].isupper() or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
        start += len(chunk)
    return io.BytesIO(b"".join([*kept, data[start:]]))
