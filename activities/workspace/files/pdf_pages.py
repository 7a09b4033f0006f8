"""A program of its own: a PDF that crashes or hangs the parser must not take the worker along.

It reads the file from standard input. It prints the number of pages, then a line of JSON for each page asked for.
"""

import base64
import io
import json
import sys

import pypdfium2  # type: ignore[import-untyped]

LEAST_TEXT = 20  # characters; a page with less is a scan or a figure
MOST_PATHS = 50  # a page with more has a drawing


def main(start: int, end: int, room: int, most_pictures: int, side: int) -> None:
    document = pypdfium2.PdfDocument(sys.stdin.buffer)
    print(len(document))
    for number in range(start, min(end, len(document)) + 1):
        page = document[number - 1]
        text, picture = page.get_textpage().get_text_bounded().strip(), io.BytesIO()
        kinds = [each.type for each in page.get_objects()]
        figures = pypdfium2.raw.FPDF_PAGEOBJ_IMAGE in kinds or kinds.count(pypdfium2.raw.FPDF_PAGEOBJ_PATH) > MOST_PATHS
        pictured = start == end or (len(text) < LEAST_TEXT and (figures or pypdfium2.raw.FPDF_PAGEOBJ_PATH in kinds))
        room, most_pictures = room - len(text) - 100, most_pictures - pictured
        if number > start and min(room, most_pictures) < 0:
            return
        if pictured:
            page.render(scale=(side - 1) / max(page.get_size())).to_pil().save(picture, "png", compress_level=1)
        print(json.dumps([text, figures, base64.b64encode(picture.getvalue()).decode()]))


if __name__ == "__main__":
    try:
        main(*map(int, sys.argv[1:]))
    except pypdfium2.PdfiumError as error:
        sys.exit(str(error))
