"""The web application: pages, health, metrics, and the routers of the API."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from ehnet.errors import InputError, describe
from pipeline.runtime.coordinator import Coordinator
from pipeline.storage.database import STORAGE_ERRORS
from pipeline.web import alerts, cameras, setup, stills
from pipeline.web.context import Run
from pipeline.web.guard import Guard
from pipeline.web.metrics import SiteMetrics

STATIC = Path(__file__).with_name("static")


class SignIn(BaseModel):
    password: str


def create_app(run: Coordinator, config: Path, password: str | None) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from another site.
    app = FastAPI(title="crowdwatch", version="1", docs_url=None, redoc_url=None)
    app.state.run, app.state.config = run, config
    guard = Guard(password)
    app.middleware("http")(guard)
    for module in (cameras, alerts, setup, stills):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (InputError, *STORAGE_ERRORS):
        app.add_exception_handler(kind, _explain)

    @app.get("/", include_in_schema=False)
    async def dashboard() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/signin", include_in_schema=False)
    async def sign_in_page() -> FileResponse:
        return FileResponse(STATIC / "signin.html")

    @app.post("/signin", status_code=204)
    async def sign_in(request: Request, body: SignIn) -> Response:
        """Sets the sign-in cookie. Programs can send `Authorization: Bearer <password>` instead."""
        return guard.sign_in(request, body.password)

    @app.get("/healthz")
    async def health() -> Response:
        """503 when a stage is dead or stuck. A camera or Redis being down is not that."""
        is_well = run.is_well
        return JSONResponse({"ok": is_well}, 200 if is_well else 503)

    @app.get("/metrics", response_class=Response)
    def metrics(run: Run) -> Response:
        return Response(generate_latest(SiteMetrics(run)), media_type=CONTENT_TYPE_LATEST)

    @app.get("/api/faults")
    async def faults(run: Run) -> list[str]:
        """What is wrong with Redis, the disk, notifications or a cluster's machines."""
        return run.faults

    return app


async def _explain(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": describe(error)}, 422 if isinstance(error, InputError) else 500)
