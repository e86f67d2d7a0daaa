"""The API's parameters and bodies, as OpenAPI describes them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from clearway.errors import ClearwayError
from clearway.restoring.options import Options
from clearway.restoring.parsing import parse_options
from clearway.restoring.wire import Fault
from clearway_serving.faults import STATUSES, Refusal

Text = Annotated[str, Field(max_length=40)]


class Asked(BaseModel):
    """The options of `clearway restore`."""

    model_config = ConfigDict(extra="forbid")

    format: Text | None = Field(None, description="Such as png, jpg or mp4. The default is the source's.")
    start: Text | None = Field(None, description="Where to start in a clip: seconds or HH:MM:SS.")
    end: Text | None = Field(None, description="Where to end in a clip.")
    region: Text | None = Field(None, description="X,Y,W,H: restore only this rectangle, and crop to it.")
    motion: Text | None = Field(None, description="LENGTH,ANGLE: undo this motion in place of the estimate.")
    lossless: bool = Field(False, description="Encode a clip without loss.")
    compare: bool = Field(False, description="The source and the result side by side.")
    quality: Literal["fast", "best"] | None = Field(None, description="By default best, and fast for clips.")
    record: bool = Field(False, description="Reply with a form of two files, `result` and `record`.")

    def options(self) -> Options:
        try:
            return parse_options(**self.model_dump(exclude={"record"}))
        except ClearwayError as error:
            raise Refusal("bad_request", str(error)) from error


FILE = {"type": "string", "format": "binary"}
BYTES = {"application/octet-stream": {"schema": FILE}}
FORM = {"schema": {"type": "object", "properties": {"file": FILE}, "required": ["file"]}}
TAKES_BYTES = {"requestBody": {"required": True, "content": BYTES}}
TAKES_FILE = {"requestBody": {"required": True, "content": {"multipart/form-data": FORM} | BYTES}}

HEADERS = {
    "Clearway-Model-SHA256": "The hash of the model's file.",
    "Clearway-Blur": "JSON: the strongest motion found, as in a record, or null.",
    "Clearway-Notes": "JSON: a list of remarks, such as damaged frames or a change of container.",
    "Server-Timing": "`restore;dur=`, and the milliseconds of decoding, restoring and encoding.",
}
GIVES_FILE: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The restored file.",
        "content": {kind: {"schema": FILE} for kind in ("image/*", "video/*", "multipart/form-data")},
        "headers": {
            name: {"description": text, "schema": {"type": "string"}} for name, text in HEADERS.items()
        },
    }
}
GIVES_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": BYTES}}


def faults(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """With a default, FastAPI leaves out its 422, which this API never gives."""
    codes = {status: [code for code in STATUSES if STATUSES[code] == status] for status in statuses}
    named: dict[int | str, Any] = {
        status: {"model": Fault, "description": ", ".join(codes[status])} for status in statuses
    }
    return named | {"default": {"model": Fault, "description": "Any other error."}}
