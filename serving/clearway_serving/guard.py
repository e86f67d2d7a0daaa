"""What every request and reply passes through."""

import asyncio
import contextlib

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clearway_serving.access import check_site
from clearway_serving.faults import Refusal

DRAIN_S = 30
POLICY = "default-src 'self'; img-src 'self' blob: data:; media-src blob:; frame-ancestors 'none'"
# Swagger UI starts from a script in its page.
DOCS_POLICY = f"{POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


class Guard:
    def __init__(self, app: ASGIApp, has_token: bool) -> None:
        self.app, self.has_token = app, has_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        is_sending = "expect" not in headers  # with that, a client waits until the body is asked for

        async def receiving() -> Message:
            nonlocal is_sending
            message = await receive()
            is_sending = message.get("more_body", False)
            return message

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                reply = MutableHeaders(scope=message)
                reply["Content-Security-Policy"] = DOCS_POLICY if scope["path"] == "/docs" else POLICY
                reply["X-Content-Type-Options"], reply["Cache-Control"] = "nosniff", "no-store"
                # A client that is refused in the middle of its upload would see a reset, and not the cause.
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(DRAIN_S):
                        while is_sending:
                            await receiving()
            await send(message)

        try:
            if not self.has_token:  # no other site's page has the token
                check_site(headers)
        except Refusal as refusal:
            await refusal.response()(scope, receiving, sending)
        else:
            await self.app(scope, receiving, sending)
