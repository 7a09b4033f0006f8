"""Images, in a form that every provider takes."""

import io
import zlib
from pathlib import Path
from typing import BinaryIO

from vamp.protocol.parts import Image
from vamp.records.blobs import Blobs

SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"}
FORMATS = ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF"]
LONGEST_SIDE = 1568  # pixels
MOST_BYTES = 1_500_000
MOST_PIXELS = 80_000_000
MOST_MENDED = 20_000_000  # bytes
PNG = b"\x89PNG\r\n\x1a\n"


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def store_image(blobs: Blobs, name: str, file: BinaryIO) -> Image:
    """Encodes it anew, which also drops metadata such as where a photo was taken. Raises OSError."""
    from PIL import Image as pillow
    from PIL import ImageOps, UnidentifiedImageError

    try:
        with pillow.open(_mended(file), formats=FORMATS) as original:
            if original.width * original.height > MOST_PIXELS:
                raise pillow.DecompressionBombError
            picture = ImageOps.exif_transpose(original).convert("RGBA" if original.has_transparency_data else "RGB")
    except pillow.DecompressionBombError:
        raise OSError(f"Has over {MOST_PIXELS // 10**6} million pixels. Scale it down first") from None
    except UnidentifiedImageError, SyntaxError, ValueError:
        raise OSError(f"Is not an image in one of the formats {', '.join(FORMATS)}") from None
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.info.clear()
    kind, encoded = "png", io.BytesIO()
    picture.save(encoded, kind)
    if encoded.tell() > MOST_BYTES:
        kind, encoded = "jpeg", io.BytesIO()
        picture.convert("RGB").save(encoded, kind, quality=85)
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
