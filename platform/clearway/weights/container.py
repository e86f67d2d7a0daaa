"""What models and checkpoints are stored as: safetensors, with versioned JSON fields in its metadata."""

import json
from typing import Any

import safetensors.torch
from torch import Tensor

from clearway.errors import ClearwayError
from clearway.media.storage import Location

LENGTH_BYTES = 8
"""A file starts with the length of its JSON header."""
MOST_HEADER_BYTES = 100_000_000
"""The format's own limit."""


def pack(tensors: dict[str, Tensor], kind: str, version: int, fields: dict[str, Any]) -> bytes:
    metadata = {f"clearway.{kind}": json.dumps({"version": version, **fields})}
    return safetensors.torch.save({k: t.detach().cpu().contiguous() for k, t in tensors.items()}, metadata)


def unpack(data: bytes, name: str, kind: str, version: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    fields = fields_in(data, name, kind, version)
    try:
        return safetensors.torch.load(data), fields
    except safetensors.SafetensorError as error:
        raise ClearwayError(f"{name} is not a Clearway {kind}") from error


def read_fields(file: Location, kind: str, version: int) -> dict[str, Any]:
    """Reads the header alone."""
    return fields_in(file.read_bytes(header_end(file.read_bytes(LENGTH_BYTES))), str(file), kind, version)


def header_end(data: bytes) -> int:
    return LENGTH_BYTES + min(int.from_bytes(data[:LENGTH_BYTES], "little"), MOST_HEADER_BYTES)


def fields_in(data: bytes, name: str, kind: str, version: int) -> dict[str, Any]:
    try:
        header = json.loads(data[LENGTH_BYTES : header_end(data)])
        fields = json.loads(header["__metadata__"][f"clearway.{kind}"])
        is_newer = fields.pop("version") > version
    except (KeyError, TypeError, ValueError) as error:
        raise ClearwayError(f"{name} is not a Clearway {kind}") from error
    if is_newer:
        raise ClearwayError(f"{name} was written by a newer Clearway; upgrade to read it")
    return fields
