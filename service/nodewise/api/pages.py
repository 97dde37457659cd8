"""The viewer and Swagger UI, both from files in installed packages."""

from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from nodewise.api.spec import spec_bytes

_SOURCES = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; object-src 'none'"
_POLICY = f"{_SOURCES}; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
# Highlighting freezes the page on a large reply.
_SWAGGER = {"tryItOutEnabled": True, "displayRequestDuration": True, "syntaxHighlight": False, "validatorUrl": None}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update({"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"})
        return response


def add_pages(app: FastAPI) -> None:
    viewer = _Files(directory=Path(__file__).parent.parent / "viewer", check_dir=False)

    async def index(request: Request) -> Response:
        return await viewer.get_response("index.html", request.scope)

    app.add_api_route("/", index, methods=["GET", "HEAD"])
    app.add_api_route("/docs", _docs)
    app.add_api_route("/openapi.json", _spec)
    app.mount("/viewer", viewer)
    app.mount("/swagger", _Files(directory=str(files("fastapi_swagger.resources"))))


async def _docs() -> Response:
    """Its addresses are relative, so that it works behind a proxy's prefix."""
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="nodewise",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="swagger/favicon-32x32.png",
        swagger_ui_parameters=_SWAGGER,
    )


def _spec(request: Request) -> Response:
    return Response(spec_bytes(request.scope.get("root_path", "")), media_type="application/json")
