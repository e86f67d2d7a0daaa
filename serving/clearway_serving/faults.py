"""Every way in which a request can fail, and the HTTP reply for each."""

from starlette.responses import JSONResponse

from clearway.errors import ClearwayError
from clearway.restoring.wire import Fault

STATUSES = {
    "bad_request": 400,
    "cannot_restore": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "model_replaced": 409,
    "too_large": 413,
    "unsupported": 415,
    "internal": 500,
    "busy": 503,
    "unavailable": 503,
    "replica_lost": 503,
}
ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class Refusal(ClearwayError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message

    def response(self) -> JSONResponse:
        status = STATUSES[self.code]
        fault = Fault(code=self.code, message=self.message)
        return JSONResponse(fault.model_dump(), status, ADVICE.get(status))
