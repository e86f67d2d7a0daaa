"""Which sources are held out, and the order of the rest. Both depend on their names alone."""

import hashlib
from collections import Counter

from clearway.data.sources import Source

VALIDATION_SHARE = 0.05
VALIDATION_MOST = 200


def shuffled(sources: list[Source]) -> list[Source]:
    return sorted(sources, key=lambda source: scramble(source.group + source.sharp.name))


def validation_groups(sources: list[Source]) -> set[str]:
    """Whole groups that make up about a twentieth of the sources. A single group cannot be split."""
    sizes = Counter(source.group for source in sources)
    if len(sizes) < 2:
        return set()
    room, chosen = min(max(1, round(len(sources) * VALIDATION_SHARE)), VALIDATION_MOST), set()
    for group in sorted(sizes, key=scramble):
        if sizes[group] <= room:
            chosen.add(group)
            room -= sizes[group]
    return chosen or {min(sizes, key=sizes.__getitem__)}


def scramble(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogateescape")).digest()
