"""The routes that answer with a result: `POST /v1/NAME` and `/v1/NAME.FORMAT` for each analysis, and `/v1/render`."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response

from nodewise.analyses import NAMES, analysis_named
from nodewise.api.asking import format_asked, prefers_job, query_of, request_of
from nodewise.api.job_routes import start_job
from nodewise.api.replies import respond, result_response
from nodewise.declaration import Analysis
from nodewise.errors import InputError
from nodewise.findings import quoted
from nodewise.requests.handler import Handler
from nodewise.requests.rendering import kept_in
from nodewise.requests.request import DATA


def add_analysis_routes(app: FastAPI) -> None:
    for name in NAMES:
        app.add_api_route(f"/v1/{name}", _endpoint(analysis_named(name)), methods=["POST"], name=name)
    app.add_api_route("/v1/{analysis}.{format}", _as_file, methods=["POST"])
    app.add_api_route("/v1/render", _render, methods=["POST"])


async def _as_file(http: Request) -> Response:
    if (name := http.path_params["analysis"]) not in NAMES:
        raise HTTPException(404)
    return await _endpoint(analysis_named(name))(http)


def _endpoint(analysis: Analysis[Any, Any]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(http: Request) -> Response:
        def answer(handler: Handler, inputs: dict[str, Any]) -> Response:
            request = request_of(analysis, http, inputs, handler)
            return result_response(handler.answer(request), analysis.name, request.export)

        return await (start_job(analysis, http) if prefers_job(http) else respond(http, answer))

    return endpoint


async def _render(http: Request) -> Response:
    def answer(handler: Handler, inputs: dict[str, Any]) -> Response:
        texts = query_of(http)
        if others := [name for name, _ in texts if name != "format"]:
            raise InputError(f"render takes only format, and not {quoted(others[0])}.")
        kept = kept_in(inputs.pop(DATA), handler)
        name = format_asked(http, texts, kept.formats, "json")
        return result_response(kept.rendered(name, handler), kept.analysis, kept.formats[name])

    return await respond(http, answer)
