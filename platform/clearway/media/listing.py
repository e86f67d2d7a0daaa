"""Lists files with their stamps, which tell without reading a file whether it may have changed."""

import os
import re
import stat
from collections.abc import Iterator


def is_hidden(relative: str) -> bool:
    return "/." in f"/{relative}"


def printable(text: str) -> str:
    """A file's name may hold line breaks, terminal controls, or bytes that are not UTF-8."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda odd: ascii(odd[0])[1:-1], text)


def on_disk(root: str) -> dict[str, str]:
    """PyArrow's listing would end at one unreadable folder, or at a name that is not UTF-8."""
    return dict(walk(root, "", frozenset())) if os.path.lexists(root) else {}


def walk(path: str, relative: str, above: frozenset[tuple[int, int]]) -> Iterator[tuple[str, str]]:
    try:
        status = os.stat(path)  # noqa: PTH116
        is_new_folder = stat.S_ISDIR(status.st_mode) and (status.st_dev, status.st_ino) not in above
        names = os.listdir(path) if is_new_folder else []  # noqa: PTH208
    except OSError:
        yield relative, "unreadable"  # whoever reads it will name the cause
        return
    if stat.S_ISREG(status.st_mode):
        # A copy can keep a file's size and its time of modification, but never its ctime.
        yield relative, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    for name in names:
        yield from walk(
            f"{path}/{name}", f"{relative}/{name}".lstrip("/"), above | {(status.st_dev, status.st_ino)}
        )
