#!/usr/bin/python3
"""Draw a tmux pane as a PNG: tmux capture-pane -e -p -N | build-aux/screenshot.py OUT.png"""

import argparse
import re
import sys
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]

BASIC = """
1c1f26 d9534f 5cb870 d7af5f 3b6fc4 b070c8 4fb3c4 c8ccd4
6b7280 ff6b66 7fdc92 ffd75f 6fa3ff d79bf0 76dcec ffffff
"""
DARK: tuple[Colour, Colour] = ((220, 223, 228), (20, 22, 27))
LIGHT: tuple[Colour, Colour] = ((32, 35, 40), (253, 253, 251))
ATTRIBUTES = {1: "bold", 2: "dim", 4: "underline", 7: "reverse"}
RESETS = {22: {"bold", "dim"}, 24: {"underline"}, 27: {"reverse"}}
# Drawn as lines, because a font's own leave gaps between rows: up, down, left, right.
JOINTS = {"│": "ud", "─": "lr", "┤": "udl", "├": "udr", "┴": "ulr", "┬": "dlr", "┼": "udlr", "━": "lr"}
CORNERS = {"╭": (1, 1, 180), "╮": (-1, 1, 270), "╯": (-1, -1, 0), "╰": (1, -1, 90)}


@dataclass(frozen=True)
class Style:
    fore: Colour | None = None
    back: Colour | None = None
    attributes: frozenset[str] = frozenset()


def palette(index: int) -> Colour:
    if index < 16:
        red, green, blue = bytes.fromhex(BASIC.split()[index])
    elif index < 232:
        red, green, blue = (0 if (n := (index - 16) // step % 6) == 0 else 55 + 40 * n for step in (36, 6, 1))
    else:
        red = green = blue = 8 + 10 * (index - 232)
    return red, green, blue


def restyle(style: Style, parameters: str) -> Style:
    codes = iter(int(code.partition(":")[0] or 0) for code in parameters.split(";"))
    for code in codes:
        group, digit = divmod(code, 10)
        if code == 0:
            style = Style()
        elif code in ATTRIBUTES:
            style = replace(style, attributes=style.attributes | {ATTRIBUTES[code]})
        elif code in RESETS:
            style = replace(style, attributes=style.attributes - RESETS[code])
        elif group in (3, 4, 9, 10):
            colour: Colour | None = None
            if digit == 8:
                colour = palette(next(codes)) if next(codes) == 5 else (next(codes), next(codes), next(codes))
            elif digit < 8:
                colour = palette(digit + (8 if group > 4 else 0))
            style = replace(style, fore=colour) if group in (3, 9) else replace(style, back=colour)
    return style


def cells(capture: str) -> Iterator[tuple[int, int, int, str, Style]]:
    """Each character's column, row, width, text and style."""
    style = Style()
    for row, line in enumerate(capture.splitlines()):
        column = 0
        for parameters, character in re.findall(r"\x1b\[([\d;:]*)m|([^\x00-\x1f])", line):
            if not character:
                style = restyle(style, parameters)
            elif not unicodedata.combining(character):
                width = 2 if unicodedata.east_asian_width(character) in "WF" else 1
                yield column, row, width, character, style
                column += width


def draw_joint(
    draw: ImageDraw.ImageDraw, character: str, box: tuple[int, int, int, int], ink: Colour
) -> None:
    left, top, right, bottom = box
    x, y = (left + right) // 2, (top + bottom) // 2
    ends = {"u": (x, top), "d": (x, bottom), "l": (left, y), "r": (right, y)}
    if character in CORNERS:
        across, down, start = CORNERS[character]
        radius = (right - left) // 2
        centre_x, centre_y = x + across * radius, y + down * radius
        draw.arc(
            (centre_x - radius, centre_y - radius, centre_x + radius, centre_y + radius),
            start,
            start + 90,
            ink,
        )
        draw.line([(x, centre_y), ends["d" if down > 0 else "u"]], ink)
        draw.line([(centre_x, y), ends["r" if across > 0 else "l"]], ink)
    for direction in JOINTS.get(character, ""):
        draw.line([(x, y), ends[direction]], ink, 3 if character == "━" else 1)


def render(capture: str, size: int, defaults: tuple[Colour, Colour]) -> Image.Image:
    regular, bold = (ImageFont.truetype(f"DejaVuSansMono{face}.ttf", size) for face in ("", "-Bold"))
    cell_width, cell_height = round(regular.getlength("M")), round(size * 1.3)
    found = list(cells(capture))
    columns = max((column + width for column, _, width, _, _ in found), default=1)
    extent = (columns * cell_width + 2 * size, len(capture.splitlines()) * cell_height + 2 * size)
    image = Image.new("RGB", extent, defaults[1])
    draw = ImageDraw.Draw(image)
    for column, row, width, character, style in found:
        ink, paper = style.fore or defaults[0], style.back or defaults[1]
        if "dim" in style.attributes:
            ink = ((ink[0] + paper[0]) // 2, (ink[1] + paper[1]) // 2, (ink[2] + paper[2]) // 2)
        if "reverse" in style.attributes:
            ink, paper = paper, ink
        left, top = size + column * cell_width, size + row * cell_height
        box = (left, top, left + width * cell_width - 1, top + cell_height - 1)
        draw.rectangle(box, paper)
        if character in JOINTS or character in CORNERS:
            draw_joint(draw, character, box, ink)
        else:
            draw.text(
                (left, top + size), character, ink, bold if "bold" in style.attributes else regular, "ls"
            )
        if "underline" in style.attributes:
            draw.line([(left, top + size + 2), (box[2], top + size + 2)], ink)
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="the PNG file to write")
    parser.add_argument("--light", action="store_true", help="as on a terminal with a light background")
    parser.add_argument("--size", type=int, default=15, help="the font's size in pixels")
    args = parser.parse_args()
    capture = sys.stdin.buffer.read().decode(errors="replace")
    if not capture.strip():
        parser.error("standard input holds no capture")
    render(capture, args.size, LIGHT if args.light else DARK).save(args.output, optimize=True)


if __name__ == "__main__":
    main()
