"""Draws a screen as a terminal would."""

from contextlib import suppress
from functools import cache

from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.color import blend_rgb
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.strip import Strip

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 12, 24, 20, 16
_FONTS = {
    False: ("DejaVuSansMono.ttf", "Menlo.ttc", "LiberationMono-Regular.ttf", "UbuntuMono-R.ttf", "DejaVuSans.ttf"),
    True: ("DejaVuSansMono-Bold.ttf", "LiberationMono-Bold.ttf"),
}
_SYMBOLS = ("Apple Braille.ttf", "Apple Symbols.ttf")
_COLOURS = [
    (40, 44, 52), (224, 108, 117), (152, 195, 121), (229, 192, 123),
    (97, 175, 239), (198, 120, 221), (86, 182, 194), (220, 223, 228),
]  # fmt: skip
DARK = TerminalTheme((24, 26, 31), _COLOURS[7], _COLOURS, [(92, 99, 112), *_COLOURS[1:]])
Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


class Painter:
    def __init__(self, theme: TerminalTheme = DARK) -> None:
        self._theme = theme

    def paint(self, screen: list[Strip]) -> Image.Image:
        size = screen[0].cell_length * CELL_WIDTH + 2 * MARGIN, len(screen) * CELL_HEIGHT + 2 * MARGIN
        image = Image.new("RGB", size, self._theme.background_color)
        for number, row in enumerate(screen):
            x, y = MARGIN, MARGIN + number * CELL_HEIGHT
            for text, style, _ in row:
                ink, paper = self._colours(style or Style())
                image.paste(paper, (x, y, x + cell_len(text) * CELL_WIDTH, y + CELL_HEIGHT))
                for character in text:
                    if character != " ":
                        image.paste(ink, (x, y), _glyph(character, bool(style and style.bold)))
                    x += cell_len(character) * CELL_WIDTH
        return image.quantize(128, Image.Quantize.FASTOCTREE)

    def _colours(self, style: Style) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
        theme = self._theme
        ink = style.color.get_truecolor(theme) if style.color else theme.foreground_color
        paper = style.bgcolor.get_truecolor(theme, foreground=False) if style.bgcolor else theme.background_color
        if style.dim:
            ink = blend_rgb(ink, paper, 0.4)
        return (paper, ink) if style.reverse else (ink, paper)


@cache
def _fonts(bold: bool) -> list[Font]:
    """Those that this machine has, and then Pillow's own."""
    fonts: list[Font] = []
    for name in (*_FONTS[bold], *_FONTS[False], *_SYMBOLS):
        with suppress(OSError):
            fonts.append(ImageFont.truetype(name, FONT_SIZE))
    return [*fonts, ImageFont.load_default(FONT_SIZE)]


@cache
def _glyph(character: str, bold: bool) -> Image.Image:
    """From the first font that draws more than its box for a missing character."""
    drawn = ((_draw(font, character), _draw(font, "\U0010ffff")) for font in _fonts(bold))
    return next((glyph for glyph, missing in drawn if glyph != missing), _draw(_fonts(bold)[0], character))


def _draw(font: Font, character: str) -> Image.Image:
    mask = Image.new("L", (2 * CELL_WIDTH, CELL_HEIGHT))
    ImageDraw.Draw(mask).text((0, 0), character, fill=255, font=font)
    return mask
