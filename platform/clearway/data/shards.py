"""The dataset format: Parquet shards of encoded images, and a `dataset.json` that lists them.

PyArrow is imported where it is used, since loading any model imports this file by way of its recipe.
"""

from dataclasses import asdict, dataclass

from pydantic import BaseModel, ValidationError

from clearway.errors import ClearwayError
from clearway.media.storage import Location

FORMAT_VERSION = 1
MANIFEST = "dataset.json"


@dataclass
class Example:
    """One row of a shard."""

    name: str
    group: str
    sharp: bytes
    degraded: bytes | None
    boxes: list[list[int]]
    """(x, y, w, h) on the sharp image."""


class Manifest(BaseModel):
    version: int = FORMAT_VERSION
    sources: list[str]
    pair_scale: int | None
    """How many times larger the sharp half of each pair is. None for sharp-only data."""
    train: dict[str, int]
    """Each shard's relative path, and its rows."""
    validation: dict[str, int]


@dataclass(frozen=True)
class Dataset:
    folder: Location
    manifest: Manifest

    @classmethod
    def open(cls, folder: Location) -> "Dataset":
        try:
            manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        except ValidationError as error:
            raise ClearwayError(f"{folder / MANIFEST} does not describe a Clearway dataset") from error
        if manifest.version > FORMAT_VERSION:
            raise ClearwayError(f"{folder} was written by a newer Clearway; upgrade to read it")
        return cls(folder, manifest)

    def read(self, shard: str) -> list[Example]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        data = pa.BufferReader((self.folder / shard).read_bytes())
        try:
            table = pq.ParquetFile(data).read(use_threads=False)
        except pa.ArrowException as error:
            raise ClearwayError(f"{self.folder / shard} is damaged; prepare the data again") from error
        return [Example(**row) for row in table.to_pylist()]


def shard_bytes(examples: list[Example]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text, image, boxes = pa.string(), pa.binary(), pa.list_(pa.list_(pa.int32()))
    schema = pa.schema({"name": text, "group": text, "sharp": image, "degraded": image, "boxes": boxes})
    buffer = pa.BufferOutputStream()
    table = pa.Table.from_pylist([asdict(example) for example in examples], schema)
    pq.write_table(table, buffer, compression="none", use_dictionary=False, write_statistics=False)
    return bytes(buffer.getvalue())
