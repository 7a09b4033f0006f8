import base64
import io
import json
import random

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.activities.workspace.support import contents, put
from vamp.activities.base.results import ToolError


@pytest.fixture
def pictures(session):
    return lambda output: [Image.open(io.BytesIO(session.site.blobs.get(each.blob))) for each in output.details.images]


def contrast(picture):
    grey = picture.convert("L")
    return abs(grey.getpixel((0, 0)) - grey.getpixel((grey.width // 2, grey.height // 2)))


@pytest.mark.parametrize(
    ("mode", "suffix", "ground", "ink"),
    [
        ("RGBA", "png", (0, 0, 0, 0), (0, 0, 0, 255)),
        ("RGBA", "webp", (255, 255, 255, 0), (255, 255, 255, 255)),
        ("LA", "png", (0, 0), (0, 255)),
        ("PA", "tiff", (0, 0), (0, 255)),
        ("1", "bmp", 1, 0),
        ("I;16", "png", 1000, 4000),
        ("I;16B", "tiff", 30000, 60000),
        ("I", "tiff", -5000, -1000),
        ("F", "tiff", float("nan"), 0.5),
        ("F", "tiff", 0.1, 0.2),
        ("CMYK", "jpg", (0, 0, 0, 0), (0, 0, 0, 255)),
        ("LAB", "tiff", (255, 128, 128), (0, 128, 128)),
        ("YCbCr", "tiff", (255, 128, 128), (0, 128, 128)),
    ],
)
async def test_ink_can_be_seen_in_every_mode(tool, workspace, pictures, mode, suffix, ground, ink):
    picture = Image.new(mode, (32, 32), ground)
    picture.paste(Image.new(mode, (16, 16), ink), (8, 8))
    picture.save(workspace / f"p.{suffix}")
    (shown,) = pictures(await tool("read_file", path=f"p.{suffix}"))
    assert shown.mode == "RGB" and contrast(shown) > 100


async def test_black_and_white_ink_on_a_clear_ground_in_a_large_file(tool, workspace, pictures):
    pixels = np.zeros((1000, 1000, 4), np.uint8)
    pixels[400:600, 400:600, 3] = pixels[100:300, 100:300] = 255
    pixels[..., :3][pixels[..., 3] == 0] = np.random.default_rng(0).integers(0, 255, (920_000, 3))
    Image.fromarray(pixels).save(workspace / "p.png", compress_level=0)
    (shown,) = pictures(await tool("read_file", path="p.png"))
    assert [shown.getpixel((at, at))[0] for at in (0, 200, 500)] == [128, 255, 0]


async def test_a_tall_picture_keeps_its_width_and_frames_are_pages(tool, workspace, pictures):
    tall = Image.new("1", (200, 20_000), 1)
    ImageDraw.Draw(tall).rectangle((0, 19_990, 200, 20_000), 0)
    tall.save(workspace / "tall.png")
    first, rest = await tool("read_file", path="tall.png"), await tool("read_file", path="tall.png", start=13)
    parts = pictures(first) + pictures(rest)
    assert "start=13" in first.content and not rest.truncated and {part.width for part in parts} == {200}
    assert sum(part.height for part in parts) > 20_000 and parts[-1].getpixel((0, parts[-1].height - 1)) == (0, 0, 0)
    Image.new("RGB", (4, 4), "red").save(workspace / "a.gif", append_images=[Image.new("RGB", (4, 4), "blue")])
    assert "frame 1 of 2" in (await tool("read_file", path="a.gif")).content
    assert pictures(await tool("read_file", path="a.gif", start=2))[0].getpixel((0, 0)) == (0, 0, 255)


def notebook():
    Image.frombytes("L", (150, 150), random.Random(0).randbytes(22_500)).save(png := io.BytesIO(), "png")
    plot = {"data": {"image/png": base64.b64encode(png.getvalue()).decode()}, "output_type": "display_data"}
    error = {"output_type": "error", "traceback": ["\x1b[31mKeyError\x1b[0m: 'k'"]}

    def code(source, *outputs):
        return {"cell_type": "code", "execution_count": 1, "metadata": {}, "outputs": [*outputs], "source": source}

    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": "# Café"},
        code(["x = 1\n", 'plot("x")'], {"output_type": "stream", "text": ["hi\n"]}, plot, plot),
        code(["d['k']\n"], plot, error),
    ]
    return {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}


async def test_a_notebook_is_read_as_cells(tool, workspace, pictures):
    put(workspace, {"n.ipynb": json.dumps(notebook()), "bad.ipynb": '{"cells": [{}]}'})
    output = await tool("read_file", path="n.ipynb")
    assert output.content.startswith('1\t[cell 1: markdown]\n2\t# Café\n3\t[cell 2: code]\n4\tx = 1\n5\tplot("x")\n')
    assert "[output]\nhi\n" in output.content and "KeyError: 'k'" in output.content
    assert len(output.content) < 500 and len(pictures(output)) == 3
    assert len(pictures(await tool("read_file", path="n.ipynb", start=6))) == 1
    assert (await tool("read_file", path="bad.ipynb")).content == '1\t{"cells": [{}]}'


@pytest.mark.parametrize("style", [{"indent": 1, "ensure_ascii": False}, {"indent": 2}, {}])
async def test_a_notebook_is_edited_by_the_text_of_its_cells(tool, workspace, style):
    put(workspace, {"n.ipynb": (before := json.dumps(notebook(), **style) + "\n")})
    await tool("apply_search_replace", path="n.ipynb", search='1\nplot("x")', replace='2\nplot("x")')
    assert contents(workspace) == {"n.ipynb": before.replace("x = 1", "x = 2")}
    await tool("apply_search_replace", path="n.ipynb", search="[cell 1: markdown]\n# Café", replace="[cell: code]\nnew")
    new, *others = json.loads(contents(workspace)["n.ipynb"])["cells"]
    assert (new["source"], new["outputs"], len(new["id"])) == (["new"], [], 8) and others[1] == notebook()["cells"][2]
    with pytest.raises(ToolError, match="must be in a cell"):
        await tool("apply_search_replace", path="n.ipynb", search="[cell 1: code]\n", replace="")


def pdf(*streams):
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(streams)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(streams)}/Kids[{kids}]>>"]
    for stream in streams:
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF"


async def test_a_pdf_is_read_by_pages(tool, workspace, pictures):
    text = "BT /F 12 Tf 20 200 Td (The words of the first page) Tj ET"
    put(workspace, {"a.pdf": pdf(text, *["100 100 100 100 re f"] * 6), "bad.pdf": "%PDF-1.4 cut"})
    output = await tool("read_file", path="a.pdf")
    assert output.content.startswith("[Page 1 of 7]\nThe words of the first page\n[Page 2 of 7, image 1]")
    assert output.content.endswith("start=7]") and [contrast(each) for each in pictures(output)] == [255] * 5
    assert len(pictures(await tool("read_file", path="a.pdf", start=1, end=1))) == 1
    with pytest.raises(ToolError, match="cannot be read"):
        await tool("read_file", path="bad.pdf")
    with pytest.raises(ToolError, match="is a PDF"):
        await tool("apply_search_replace", path="a.pdf", search="first", replace="1st")
