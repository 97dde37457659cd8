"""Health and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from typing_extensions import TypedDict

from nodewise import __version__
from nodewise.api.replies import json_response
from nodewise.api.service import service_of
from nodewise.errors import NotReady

router = APIRouter()


class Health(TypedDict):
    """The state of this replica."""

    status: Literal["ok"]
    """Anything else is an error."""
    version: str
    """The release of nodewise."""
    jobs: Literal["available", "unavailable"]
    """Whether jobs can be stored and run. Direct calls work without them."""


@router.api_route("/health/live", methods=["GET", "HEAD"])
async def live(request: Request) -> Response:
    available = service_of(request).jobs.available
    return json_response(Health(status="ok", version=__version__, jobs="available" if available else "unavailable"))


@router.api_route("/health/ready", methods=["GET", "HEAD"])
async def ready(request: Request) -> Response:
    service = service_of(request)
    if service.draining or not service.warm:
        raise NotReady("The service is shutting down." if service.draining else "The kernels are being compiled.")
    return await live(request)


@router.get("/metrics")
async def metrics(request: Request) -> Response:
    return Response(generate_latest(service_of(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)
