"""Assemble the web app: the API's routers, the guard, and the built page."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

import ripplecast
from ripplecast.server import evaluation, overview
from ripplecast.server.guard import Guard
from ripplecast.server.live import analyst_routes, feed, intake
from ripplecast.server.post import routes as post
from ripplecast.server.ranking import replay, search
from ripplecast.server.ranking import routes as ranking
from ripplecast.server.replies import Problem, Refusal, explain_failures
from ripplecast.server.structure import routes as structure
from ripplecast.server.uploads import routes as uploads
from ripplecast.server.workspace import Workspace

PAGE = Path(__file__).parent / "page"

_ROUTES = (
    overview,
    ranking,
    replay,
    search,
    evaluation,
    structure,
    uploads,
    post,
    intake,
    feed,
    analyst_routes,
)


def _index() -> FileResponse:
    if not (index := PAGE / "index.html").is_file():
        raise Refusal(
            "page_not_built",
            "The page has not been built. In a checkout, run `npm --prefix web run build`.",
            status=503,
        )
    return FileResponse(index)


def create_app(workspace: Workspace, *, token: str | None = None) -> FastAPI:
    """The app over one workspace. Without a token it answers only to loopback's names."""
    # The interactive API docs would load scripts from the network; /openapi.json stays.
    app = FastAPI(title="Ripplecast", version=ripplecast.__version__, docs_url=None, redoc_url=None)
    app.state.workspace, app.state.last_request = workspace, 0.0
    app.state.upload = app.state.server = None
    app.state.on_open = lambda app: None
    app.add_middleware(Guard, token=token)
    explain_failures(app)
    for module in _ROUTES:
        app.include_router(module.router, responses={"4XX": {"model": Problem}})
    app.add_api_route("/", _index, include_in_schema=False)
    app.mount("/assets", StaticFiles(directory=PAGE / "assets", check_dir=False))
    return app
