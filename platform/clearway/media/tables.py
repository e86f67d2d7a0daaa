"""Tables of boxes, as programs and spreadsheets save them."""

import csv
import io
import posixpath
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

from clearway.errors import ClearwayError
from clearway.media.storage import Location

SEPARATORS = ",;\t|"
SPELLINGS = {"id": "file", "filename": "file", "width": "w", "height": "h"}
REQUIRED = ("file", "x", "y", "w", "h")
NUMBER = re.compile(r"[+-]?\d{1,9}([.,]\d*)?")
# 1,200 and 1.200 may each be a thousand and more, or one and a bit. No image is 100,000 pixels wide.
AMBIGUOUS = re.compile(r"[1-9]\d?[.,]\d{3}")


@dataclass(frozen=True)
class Box:
    """A rectangle in pixels, from the top left corner of the image `file`."""

    file: str
    x: int
    y: int
    w: int
    h: int
    text: str | None = None
    label: str | None = None
    origin: str = field(default="A box", compare=False)
    """The table and line, for messages."""


def read_boxes(file: Location) -> list[Box]:
    """The rows of a CSV with columns `file` (or `id`), `x`, `y`, `w`, `h`, and maybe `text` or `label`."""
    try:
        separator, header, rows = split_table(file.read_bytes().decode("utf-8-sig"), file)
    except UnicodeDecodeError as error:
        raise ClearwayError(f"{file} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise ClearwayError(f"{file} is not a CSV table: {error}") from error
    for column in (*REQUIRED, "text", "label"):
        if header.count(column) > 1:
            raise ClearwayError(f"{file} has more than one column '{column}'")
    if not rows:
        raise ClearwayError(f"{file} has a header and no boxes")
    return [parse_box(header, cells, separator, f"{file}, line {line}") for line, cells in rows.items()]


def split_table(text: str, file: Location) -> tuple[str, list[str], dict[int, list[str]]]:
    """The separator, the header, and the rows below it by line number. A title may stand above the header."""
    missing = list(REQUIRED)
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        rows = ((reader.line_num, cells) for row in reader if any(cells := [cell.strip() for cell in row]))
        for _, cells in rows:
            names = [cell.lower() for cell in cells]
            header = [name if SPELLINGS.get(name) in names else SPELLINGS.get(name, name) for name in names]
            missing = min(missing, [name for name in REQUIRED if name not in header], key=len)
            if not missing:
                return separator, header, dict(rows)
    raise ClearwayError(f"{file} has no column {', '.join(missing)}; it needs file (or id), x, y, w and h")


def parse_box(header: list[str], cells: list[str], separator: str, origin: str) -> Box:
    if any(cells[len(header) :]):
        raise ClearwayError(f"{origin} has more cells than the header; quote any that holds the separator")
    if "\n" in cells[-1] and cells[-1].count(separator) >= len(header) - 1:
        raise ClearwayError(f"{origin} ends a cell that holds other rows; close its quotation mark")
    row = dict(zip(header, cells, strict=False))
    for column in REQUIRED:
        if not row.get(column):
            raise ClearwayError(f"{origin} has no {column}")
    for column in "xywh":
        # Where commas separate the cells, a dot is the decimal mark.
        unclear = AMBIGUOUS.fullmatch(row[column]) and (separator != "," or "," in row[column])
        if unclear or not NUMBER.fullmatch(row[column]):
            raise ClearwayError(f"{origin}: {column} is {row[column]!r}; write whole pixels, in digits only")
    x, y, w, h = (round(float(row[column].replace(",", "."))) for column in "xywh")
    if min(w, h) < 2:
        raise ClearwayError(f"{origin}: the box is {row['w']} × {row['h']}; give its size in pixels")
    return Box(row["file"], x, y, w, h, row.get("text") or None, row.get("label") or None, origin)


def boxes_by_image(boxes: list[Box], names: list[str], partial: bool = False) -> dict[str, list[Box]]:
    """For each of `names`, which are relative paths, its boxes. A box may leave out the suffix.

    With `partial`, the table may also cover other images.
    """
    index = defaultdict(list)
    for name in names:
        for key in enumerate(spellings(name, posixpath.splitext(name)[0])):
            index[key].append(name)
    found: dict[str, list[Box]] = {name: [] for name in names}
    for box in boxes:
        path = posixpath.normpath(box.file.replace("\\", "/"))
        # The last try is for a table that was made before the images changed format.
        keys = (
            key
            for stem in (path, posixpath.splitext(path)[0])
            for key in enumerate(spellings(path, stem))
            if key in index
        )
        match index.get(next(keys, (0, "")), []):
            case [name]:
                found[name].append(box)
            case [] if partial:
                pass
            case []:
                example = f"; names are relative to the folder, like {names[0]!r}" if names else ""
                raise ClearwayError(f"{box.origin}: no image is named {box.file!r}{example}")
            case [first, second, *_]:
                raise ClearwayError(f"{box.origin}: {box.file!r} may be {first!r} or {second!r}")
    return found


def spellings(path: str, stem: str) -> list[str]:
    """From strict to loose. Spreadsheets turn the name 007 into 7, and macOS decomposes accents."""
    number = stem.lstrip("0") or "0" if stem.isdecimal() else stem
    return [unicodedata.normalize("NFC", text) for text in (path, stem, number)]
