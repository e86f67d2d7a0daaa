"""The HTTP server in front of the models.

It takes the place of Serve's proxy, which reads a whole body into memory before any limit can be applied.
"""

import asyncio
import socket

import uvicorn
from pydantic import Field
from ray import serve

from clearway.errors import ClearwayError
from clearway_serving.access import token_for
from clearway_serving.api import build_api
from clearway_serving.environment import GATEWAY, runtime_env
from clearway_serving.limits import PATIENCE_S, Limits

QUIET = {"log_level": "WARNING", "enable_access_log": False}
BACKLOG = 2048


class Listening(Limits):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)


class Arguments(Listening):
    models: list[str] = Field(min_length=1)
    """The names of their Serve applications."""


class Door:
    """Making one takes the port, so that a wrong call shows before any model starts."""

    def __init__(self, settings: Listening) -> None:
        self.settings, self.token, host = settings, token_for(settings.host), settings.host
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self.socket = socket.create_server((host, settings.port), family=family, backlog=BACKLOG)
        except OSError as error:
            raise ClearwayError(f"Cannot listen on {host}, port {settings.port}: {error.strerror}") from error
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port: int = self.socket.getsockname()[1]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    def server(self, applications: dict[str, str]) -> uvicorn.Server:
        config = uvicorn.Config(
            build_api(applications, self.settings, self.token),
            lifespan="off",
            ws="none",
            log_level="warning",
            server_header=False,
            backlog=BACKLOG,
            timeout_keep_alive=75,  # longer than a load balancer's usual 60 s
        )
        return uvicorn.Server(config)


class Gateway:
    async def __init__(self, arguments: Arguments) -> None:  # type: ignore[misc]
        door = Door(arguments)
        self.server = door.server({name: name for name in arguments.models})
        self.serving = asyncio.create_task(self.server.serve([door.socket]))

    async def check_health(self) -> None:
        if self.serving.done():
            raise RuntimeError("The HTTP server has stopped")

    async def __del__(self) -> None:
        if hasattr(self, "serving"):
            self.server.should_exit = True
            await self.serving


def application(arguments: Arguments) -> serve.Application:
    """For `serve deploy`. It stays on the head node, so that its address does."""
    return serve.deployment(
        Gateway,
        ray_actor_options={
            "num_cpus": 0,
            "resources": {"node:__internal_head__": 0.001},
            "runtime_env": runtime_env(GATEWAY),
        },
        graceful_shutdown_timeout_s=PATIENCE_S,
        logging_config=QUIET,
    ).bind(arguments)
