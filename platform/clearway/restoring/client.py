"""Talks to a `clearway serve`, and tries again where that can help."""

import os
import random
import time
from urllib.parse import quote

import urllib3
from pydantic import TypeAdapter, ValidationError

import clearway
from clearway.errors import ClearwayError
from clearway.media.listing import printable
from clearway.media.storage import Outage
from clearway.restoring.wire import Fault, ServedModel

TOKEN_VARIABLE = "CLEARWAY_TOKEN"
PAUSES_S = (0.5, 1, 2, 4, 8, 16)
"""Before each new try, when a request is lost."""
BUSY_PATIENCE_S = 1800
REPLY_PATIENCE_S = 3600
"""A segment may wait behind several others."""


class Client:
    def __init__(self, url: str, connections: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise ClearwayError(f"--server takes a URL, such as http://127.0.0.1:8000, not '{url}'")
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self.url = url.rstrip("/")
        self.pool = urllib3.PoolManager(
            maxsize=connections,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=urllib3.Timeout(connect=30, read=REPLY_PATIENCE_S),
            retries=False,
        )

    def model(self, name: str) -> ServedModel:
        """A wrong address is told at once, so this does not try again."""
        reply = self.send("GET", "/v1/models")
        if isinstance(reply, Fault):
            advice = f"; set {TOKEN_VARIABLE}" * (reply.code == "unauthorized")
            raise ClearwayError(f"Cannot use {self.url}: {reply.message}{advice}")
        try:
            models = {model.name: model for model in TypeAdapter(list[ServedModel]).validate_json(reply)}
        except ValidationError as error:
            raise ClearwayError(f"{self.url} is not a Clearway server") from error
        if name not in models:
            raise ClearwayError(printable(f"{self.url} has no model '{name}'; it has {', '.join(models)}"))
        if (theirs := models[name].versions.get("clearway")) != clearway.__version__:
            raise ClearwayError(f"{self.url} runs Clearway {theirs}, and this is {clearway.__version__}")
        return models[name]

    def work(self, model: str, order: bytes) -> bytes:
        """What a dead replica had, the server itself sends again."""
        pauses, deadline = iter(PAUSES_S), time.monotonic() + BUSY_PATIENCE_S
        while True:
            reply = self.send("POST", f"/v1/models/{quote(model)}/work", order)
            if not isinstance(reply, Fault):
                return reply
            if reply.code == "busy" and time.monotonic() < deadline:
                time.sleep(random.uniform(0.5, 1.5))
            elif reply.code == "unavailable" and (pause_s := next(pauses, 0)):
                time.sleep(pause_s)
            elif reply.code in {"busy", "unavailable", "unauthorized", "not_found", "model_replaced"}:
                raise Outage(f"{self.url}: {reply.message}")
            else:
                raise ClearwayError(reply.message)

    def send(self, method: str, path: str, body: bytes | None = None) -> bytes | Fault:
        try:
            reply = self.pool.request(method, self.url + path, body, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            cause = getattr(error.__cause__, "strerror", None) or error
            return Fault(code="unavailable", message=f"no answer ({cause})")
        if reply.status == 200:
            return reply.data
        try:
            fault = Fault.model_validate_json(reply.data)
        except ValidationError:  # a proxy on the way, or some other server
            code = "unavailable" if reply.status >= 500 else "other"
            fault = Fault(code=code, message=f"it answers {reply.status} {reply.reason}")
        return Fault(code=fault.code, message=printable(fault.message))
