"""The routes."""

import asyncio
import functools
import io
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Literal

import prometheus_client
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from PIL import Image
from starlette.exceptions import HTTPException

import clearway
from clearway.media.listing import printable
from clearway.restoring.options import Options
from clearway.restoring.wire import ServedModel, first_fault
from clearway_serving import metrics, spec
from clearway_serving.access import check_token
from clearway_serving.faults import Refusal
from clearway_serving.guard import Guard
from clearway_serving.intake import Intake, file_in
from clearway_serving.limits import PATIENCE_S, Limits
from clearway_serving.messages import Answer, Upload
from clearway_serving.pools import Pool
from clearway_serving.replies import reply_of

PAGE = Path(__file__).parent / "page"
SAMPLE_FRAME = 9

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def authorise(request: Request, bearer: Bearer) -> None:
    check_token(bearer.credentials if bearer else "", request.app.state.token)


public = APIRouter(responses=spec.faults(403))
private = APIRouter(dependencies=[Depends(authorise)], responses=spec.faults(401, 403))
model = APIRouter(prefix="/v1/models/{name}", responses=spec.faults(400, 404, 413, 415, 503))


@model.post("/restore", response_class=Response, responses=spec.GIVES_FILE, openapi_extra=spec.TAKES_FILE)
async def restore(request: Request, name: str, asked: Annotated[spec.Asked, Query()]) -> Response:
    """Restores an image or a short clip, sent as the body or as the one file of a form."""
    options = asked.options()

    async def upload(body: bytes) -> Upload:
        return Upload(*await file_in(request, body), options)

    return await carry_out(request, name, "restore", upload, asked.record)


@model.post("/preview", response_class=Response, responses=spec.GIVES_FILE, openapi_extra=spec.TAKES_FILE)
async def preview(request: Request, name: str, format: Literal["png", "mp4"]) -> Response:
    """Converts a file without restoring it, so that the page can show what a browser cannot."""

    async def upload(body: bytes) -> Upload:
        return Upload(*await file_in(request, body), Options(format=f".{format}"), is_preview=True)

    return await carry_out(request, name, "restore", upload)


@model.post(
    "/work",
    response_class=Response,
    responses=spec.GIVES_BYTES | spec.faults(409),
    openapi_extra=spec.TAKES_BYTES,
)
async def work(request: Request, name: str) -> Response:
    """One image or one segment of a video, as `clearway restore --server` sends them."""

    async def order(body: bytes) -> bytes:
        return body

    return await carry_out(request, name, "work", order)


async def carry_out(
    request: Request, name: str, method: str, read: Callable[[bytes], Awaitable[object]], record: bool = False
) -> Response:
    state = request.app.state
    if name not in state.pools:
        raise Refusal("not_found", f"there is no model '{printable(name)}', only {', '.join(state.pools)}")
    with metrics.counted(name):
        async with state.intake.body(request, name) as body:
            asking = state.pools[name].ask(method, await read(body), state.intake.limits)
            answer = await while_wanted(request, asking)
        metrics.batch_size.labels(name).observe(answer.batch_size)
        return reply_of(answer, record)


async def while_wanted(request: Request, asking: Awaitable[Answer]) -> Answer:
    """Gives up the work when its client hangs up, which is all that can follow a whole body."""
    answer, hang_up = asyncio.ensure_future(asking), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, hang_up], timeout=PATIENCE_S, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise Refusal("unavailable", f"it was not done within {PATIENCE_S // 60} minutes")
        return answer.result()
    finally:
        answer.cancel()
        hang_up.cancel()


@private.get("/v1/models")
async def models(request: Request) -> list[ServedModel]:
    """The models that are being served."""
    found = await asyncio.gather(*(pool.describe() for pool in request.app.state.pools.values()))
    return [model for model in found if model]


@private.get("/metrics", response_class=PlainTextResponse)
async def prometheus_metrics(request: Request) -> Response:
    for name, pool in request.app.state.pools.items():
        metrics.replicas.labels(name).set(await pool.replicas() or 0)
    text = prometheus_client.generate_latest(metrics.REGISTRY)
    return Response(text, media_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4)


@public.get("/healthz", responses=spec.faults(503))
async def readiness(request: Request) -> dict[str, str]:
    """200 when every model can take work."""
    for pool in request.app.state.pools.values():
        if await pool.replicas() is None:
            raise Refusal("unavailable", "a model has no replica running")
    return {"status": "ready"}


@public.get("/", include_in_schema=False)
async def page() -> Response:
    return FileResponse(PAGE / "index.html")


@public.get("/sample.jpg", include_in_schema=False)
def sample() -> Response:
    return Response(rendered_sample(), media_type="image/jpeg")


@functools.cache
def rendered_sample() -> bytes:
    from clearway.samples.traffic import Traffic

    file = io.BytesIO()
    Image.fromarray(Traffic(seed=0).frame(SAMPLE_FRAME)).save(file, "JPEG", quality=95)
    return file.getvalue()


async def reply_to_error(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            return error.response()
        case RequestValidationError():
            return Refusal("bad_request", printable(first_fault(error.errors()))).response()
        case HTTPException():
            reply = Refusal(
                "wrong_method" if error.status_code == 405 else "not_found", error.detail
            ).response()
            reply.headers.update(error.headers or {})
            return reply
    return Refusal("internal", "the server met a fault; its log has more").response()


private.include_router(model)


def build_api(applications: dict[str, str], limits: Limits, token: str) -> Guard:
    """`applications` has the Serve application behind each model's name."""
    api: FastAPI = FastAPIOffline(title="Clearway", version=clearway.__version__, redoc_url=None)
    api.state.pools = {name: Pool(name, application) for name, application in applications.items()}
    api.state.intake, api.state.token = Intake(limits), token
    api.include_router(private)
    api.include_router(public)
    api.mount("/page", StaticFiles(directory=PAGE))
    for kind in (Refusal, RequestValidationError, HTTPException, Exception):
        api.add_exception_handler(kind, reply_to_error)
    return Guard(api, bool(token))
