"""Tells who a visitor is: by the word of the team's sign-in proxy, or by the token and the cookie that it earns."""

from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qsl

from itsdangerous import BadData, URLSafeTimedSerializer
from markupsafe import Markup
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from toolsift.dashboard.access import Access
from toolsift_ingest.live.guard import has_token, is_same

SECRET_HEADER = "X-Toolsift-Secret"
COOKIE_SECONDS = 30 * 86_400
LONGEST_NAME = 100
LARGEST_FORM_BYTES = 4096
FORM = Path(__file__).parent / "assets" / "sign_in.html"


class SignIn:
    def __init__(self, access: Access) -> None:
        self._access = access
        # Browsers share cookies between the ports of a host, so each dashboard has a name of its own.
        self._cookie = f"toolsift-{sha256(access.url.encode()).hexdigest()[:8]}"
        self._signer = URLSafeTimedSerializer(access.token or "", self._cookie, signer_kwargs={"digest_method": sha256})

    def visitor(self, connection: HTTPConnection) -> str | None:
        """The name of one who may come in, which is empty if there is none to give. None for anyone else."""
        access, headers = self._access, connection.headers
        if not access.has_sign_in:
            return ""
        if self._is_from_proxy(connection):
            # A proxy that names nobody has let a request through without a sign-in, or has added to the sender's name.
            names = headers.getlist(access.user_header)
            return (_tidy(names[0].encode("latin-1").decode(errors="replace")) or None) if len(names) == 1 else None
        if access.token is None:
            return None
        try:
            return str(self._signer.loads(connection.cookies.get(self._cookie, ""), max_age=COOKIE_SECONDS))
        except BadData:
            return "" if has_token(headers, access.token) else None

    async def answer(self, request: Request) -> Response:
        """To a request from no known visitor. The form posts to the address that was asked for."""
        access = self._access
        if self._is_from_proxy(request):
            return PlainTextResponse(
                f"The sign-in proxy must send the visitor's name once, in {access.user_header}.", 403
            )
        if access.token is None:
            return PlainTextResponse(f"Open the dashboard through its sign-in proxy, which sends {SECRET_HEADER}.", 403)
        if request.method != "POST":
            return _form()
        fields = await _fields_of(request)
        name = _tidy(fields.get("name", ""))
        if not is_same(fields.get("token", "").strip(), access.token):
            return _form(name, "That token is wrong.")
        if not name:
            return _form(name, "Enter your name. Decisions record it.")
        response = RedirectResponse(f"?{request.scope['query_string'].decode('latin-1')}", 303)
        is_secure, path = access.url.startswith("https:"), access.base_path or "/"
        response.set_cookie(
            self._cookie, self._signer.dumps(name), COOKIE_SECONDS, path=path, secure=is_secure, httponly=True
        )
        return response

    def _is_from_proxy(self, connection: HTTPConnection) -> bool:
        return is_same(connection.headers.get(SECRET_HEADER, ""), self._access.sign_in_secret)


def _tidy(name: str) -> str:
    return "".join(filter(str.isprintable, name)).strip()[:LONGEST_NAME]


async def _fields_of(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > LARGEST_FORM_BYTES:
            return {}
    return dict(parse_qsl(body.decode(errors="replace")))


def _form(name: str = "", error: str = "") -> Response:
    page = Markup(FORM.read_text(encoding="utf-8")) % {"name": name, "error": error}
    return HTMLResponse(page, 401, {"WWW-Authenticate": "Bearer"})
