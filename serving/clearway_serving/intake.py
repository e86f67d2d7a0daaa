"""Takes in as many uploads as there is room for, into memory and never to disk."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from clearway.media.listing import printable
from clearway_serving.faults import Refusal
from clearway_serving.limits import MEGA, Limits

LARGEST_BODIES_HELD = 5
SILENCE_S = 60
LONGEST_NAME = 200
NAMELESS = "upload"


class Intake:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.requests, self.bytes = limits, Counter[str](), 0

    @asynccontextmanager
    async def body(self, request: Request, model: str) -> AsyncIterator[bytes]:
        """The request has its place, and its bytes count, until the block ends."""
        self.limits.check_body(int(request.headers.get("content-length", 0)))
        if self.requests[model] >= self.limits.max_requests:
            raise Refusal("busy", f"model {model} has {self.limits.max_requests} requests already")
        self.requests[model] += 1
        chunks, size = [], 0
        try:
            async for chunk in chunks_of(request):
                chunks.append(chunk)
                size, self.bytes = size + len(chunk), self.bytes + len(chunk)
                self.limits.check_body(size)
                if self.bytes > LARGEST_BODIES_HELD * self.limits.max_megabytes * MEGA:
                    raise Refusal("busy", "the server holds as many uploaded bytes as it may")
            chunks = [b"".join(chunks)]
            yield chunks[0]
        finally:
            self.requests[model] -= 1
            self.bytes -= size


async def chunks_of(request: Request) -> AsyncIterator[bytes]:
    stream = request.stream()
    try:
        while (chunk := await asyncio.wait_for(anext(stream, None), SILENCE_S)) is not None:
            yield chunk
    except (TimeoutError, ClientDisconnect) as error:
        raise Refusal("bad_request", "the upload broke off") from error


async def file_in(request: Request, body: bytes) -> tuple[bytes, str]:
    """The file and its name. Any body but a form is the file itself, whatever type it claims to have."""
    is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    data, name = await file_in_form(request, body) if is_form else (body, "")
    if not data:
        raise Refusal("bad_request", "there is no file; send it as the body, or in a form")
    return data, printable(re.split(r"[/\\]", name)[-1])[-LONGEST_NAME:] or NAMELESS


async def file_in_form(request: Request, body: bytes) -> tuple[bytes, str]:
    async def whole() -> AsyncGenerator[bytes, None]:
        yield body

    parser = MultiPartParser(request.headers, whole(), max_files=1, max_fields=0)
    parser.spool_max_size = len(body)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        advice = "A form holds one file and nothing else; options go in the URL."
        raise Refusal("bad_request", f"{error.message} {advice}") from error
    try:
        file = next((value for value in form.values() if isinstance(value, UploadFile)), None)
        return (await file.read(), file.filename or "") if file else (b"", "")
    finally:
        await form.close()
