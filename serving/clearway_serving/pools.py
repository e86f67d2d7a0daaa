"""The gateway's side of a model: it sends work to the replicas, and again if one is lost."""

import asyncio
import contextlib
import functools
import time
from typing import Any

import grpc
from ray import serve
from ray.exceptions import RayActorError, RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle
from ray.serve.schema import ApplicationStatusOverview, DeploymentStatus, ReplicaState

from clearway.restoring.wire import ServedModel
from clearway_serving.faults import Refusal
from clearway_serving.messages import Answer

TRIES = 3
LOST = (RayActorError, grpc.RpcError, RuntimeError)
"""Which of them tells of a replica's death depends on how far the call had got."""
DESCRIBE_PATIENCE_S = 2


class Pool:
    def __init__(self, name: str, application: str) -> None:
        self.name, self.application = name, application
        self.handle: DeploymentHandle | None = None
        self.last_seen: ServedModel | None = None
        self.alone = asyncio.Lock()

    async def describe(self) -> ServedModel | None:
        """Replicas that are too busy to answer have lately said what they are."""
        with contextlib.suppress(Refusal, *LOST, TimeoutError):
            async with asyncio.timeout(DESCRIBE_PATIENCE_S * (1 if self.last_seen else 30)):
                self.last_seen = await self.send("describe")
        return self.last_seen and self.last_seen.model_copy(update={"name": self.name})

    async def ask(self, method: str, *arguments: object) -> Answer:
        """If one request kills replicas, those that were lost with it must not be sent with it again."""
        for attempt in range(TRIES):
            with contextlib.suppress(*LOST):
                async with self.alone if attempt else contextlib.nullcontext():
                    answer: Answer = await self.send(method, *arguments)
                self.last_seen = answer.model
                return answer
        raise Refusal("replica_lost", f"the replica that had it died, {TRIES} times over")

    async def send(self, method: str, *arguments: object) -> Any:
        response = None
        try:
            self.handle = self.handle or await asyncio.to_thread(serve.get_app_handle, self.application)
            response = getattr(self.handle, method).remote(*arguments)
            return await response
        except asyncio.CancelledError:
            if response is not None:
                response.cancel()
            raise
        except RayActorError:
            raise
        except (RayServeException, RayError) as error:
            raise Refusal("unavailable", f"model {self.name} is not running") from error

    async def replicas(self) -> int | None:
        """How many are running, or None if the model is not ready. One that has scaled to zero is."""
        application = (await asyncio.to_thread(applications, int(time.monotonic()))).get(self.application)
        for deployment in application.deployments.values() if application else ():
            running = deployment.replica_states.get(ReplicaState.RUNNING, 0)
            if running or deployment.status == DeploymentStatus.HEALTHY:
                return running
        return None


@functools.lru_cache(1)
def applications(second: int) -> dict[str, ApplicationStatusOverview]:
    """Anyone may ask for readiness, so the controller is asked at most once a second."""
    return serve.status().applications
