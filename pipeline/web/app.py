"""The web application: pages, health, metrics, and the routers of the API."""

import json
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from ehnet.errors import InputError, describe
from pipeline.runtime.coordinator import Coordinator
from pipeline.storage.database import STORAGE_ERRORS
from pipeline.storage.sign_ins import SignIns
from pipeline.tuning.tuner import Tuner
from pipeline.web import (
    alerts,
    cameras,
    fine_tuning,
    groups,
    history,
    new_camera,
    overview,
    pictures,
    rules,
    setup,
    stills,
)
from pipeline.web.context import Running
from pipeline.web.guard import Guard
from pipeline.web.metrics import SiteMetrics
from pipeline.web.replies import ERRORS, InvalidField, returns

STATIC = Path(__file__).with_name("static")


class SignIn(BaseModel):
    """The dashboard's password."""

    password: str


class HealthReply(BaseModel):
    """Whether every stage of the pipeline is working."""

    ok: bool


def create_app(coordinator: Coordinator, config: Path, password: str | None) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from another site.
    app = FastAPI(title="crowdwatch", version="1", docs_url=None, redoc_url=None, responses=ERRORS)
    app.state.coordinator, app.state.config = coordinator, config
    app.state.tuner = Tuner(coordinator.site.state_dir)
    guard = Guard(password, SignIns(coordinator.site.state_dir, password))
    app.middleware("http")(guard)
    for module in (overview, cameras, pictures, groups, history, alerts):
        app.include_router(module.router)
    for module in (setup, rules, new_camera, stills, fine_tuning):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (InputError, *STORAGE_ERRORS):
        app.add_exception_handler(kind, _explain)

    @app.exception_handler(RequestValidationError)
    async def refuse(request: Request, error: RequestValidationError) -> Response:
        """FastAPI's own reply quotes the input, and fails if that is NaN or not valid Unicode."""
        detail = [{key: each[key] for key in InvalidField.model_fields} for each in error.errors()]
        return Response(json.dumps({"detail": detail}), 422, media_type="application/json")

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

    @app.post("/signout", status_code=204)
    async def sign_out(request: Request) -> Response:
        """Ends this browser's sign-in."""
        return guard.sign_out(request)

    @app.get("/healthz", responses={503: {"model": HealthReply}})
    async def health(response: Response) -> HealthReply:
        """Answers 503 if a stage is dead or stuck, but not if a camera or Redis is down."""
        is_well = coordinator.is_well
        response.status_code = 200 if is_well else 503
        return HealthReply(ok=is_well)

    @app.get("/metrics", response_class=Response, responses=returns("text/plain"))
    def metrics(coordinator: Running) -> Response:
        return Response(generate_latest(SiteMetrics(coordinator)), media_type=CONTENT_TYPE_LATEST)

    return app


async def _explain(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": describe(error)}, 422 if isinstance(error, InputError) else 500)
