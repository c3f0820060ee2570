"""The token: in a program's header, or typed once into a browser, which then carries a cookie."""

import hmac
import os
import secrets
from pathlib import Path
from urllib.parse import parse_qs

from jinja2 import Template
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ripplecast._core.messages import Message
from ripplecast.server.replies import Refusal
from ripplecast.server.wording import wording_of

_FORM = Template(Path(__file__).with_name("sign_in.html").read_text("utf-8"), autoescape=True)
_LONGEST_FORM = 16_384


class Access:
    """Admits only those who know the token."""

    def __init__(self, token: str) -> None:
        self._token = os.fsencode(token)
        # The cookie holds a digest, since a token may have characters that a cookie cannot hold.
        self._cookie = hmac.new(self._token, b"cookie", "sha256").hexdigest()

    async def answer(self, request: Request) -> Response | None:
        """The sign-in form or its outcome, or None where the request may go on. Any other is refused."""
        # Cookies ignore ports, so the name keeps two servers on one machine apart.
        name = f"ripplecast-{(request.scope.get('server') or ('', 0))[1]}"
        path = request.scope["path"]
        offered = await _offered(request) if path == "/" else []
        if any(secrets.compare_digest(each.encode(), self._token) for each in offered):
            response = RedirectResponse(_link(request), 303)
            secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
            response.set_cookie(name, self._cookie, httponly=True, samesite="lax", secure=secure)
            return response
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            known = secrets.compare_digest(bearer.encode("latin-1"), self._token)
        else:
            known = secrets.compare_digest(request.cookies.get(name, "").encode(), self._cookie.encode())
        if (known and not offered) or path == "/api/health":
            return None
        if path == "/" and "text/html" in request.headers.get("accept", ""):
            return _form(request, refused=bool(offered))
        raise Refusal(
            "needs_token",
            'This server needs its token: sign in on its page, or send "Authorization: Bearer TOKEN".',
            status=401,
            headers={"WWW-Authenticate": "Bearer"},
        )


async def _offered(request: Request) -> list[str]:
    """The token from the form or the address. In a pasted address, "+" may mean itself or a space."""
    if request.method != "POST":
        query = request.url.query
        return parse_qs(f"{query}&{query.replace('+', '%2B')}").get("token", [])
    if not 0 < int(request.headers.get("content-length", 0)) <= _LONGEST_FORM:
        return []
    return parse_qs((await request.body()).decode("latin-1")).get("token", [])


def _link(request: Request) -> str:
    """The address that was opened, without any token."""
    rest = request.url.remove_query_params("token").query
    return f"./?{rest}" if rest else "./"


def _form(request: Request, *, refused: bool) -> Response:
    nonce, theme = secrets.token_hex(), request.query_params.get("theme")
    page = _FORM.render(
        nonce=nonce,
        link=_link(request),
        language=wording_of(request).language,
        scheme=theme if theme in ("light", "dark") else "light dark",
        title=Message("sign_in", "Sign in"),
        label=Message("token_label", "Token"),
        hint=Message("sign_in_hint", "This server needs the token that it was started with."),
        refused=refused and Message("wrong_token", "That is not this server's token."),
    )
    policy = f"default-src 'self'; img-src data:; style-src 'nonce-{nonce}'; frame-ancestors 'none'"
    return HTMLResponse(page, 401, {"Content-Security-Policy": policy, "WWW-Authenticate": "Bearer"})
