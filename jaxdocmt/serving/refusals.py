"""How a request is turned down."""

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response

from jaxdocmt.errors import UserError


class Refusal(UserError):
    """A `UserError` with another status than 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def is_for_deepl(path: str) -> bool:
    return path.startswith(("/v2/", "/v3/"))


def refused(connection: HTTPConnection, status: int, message: str) -> Response:
    """Returns the error in the shape of the API that was asked."""
    key = "message" if is_for_deepl(connection.url.path) else "error"
    text = message.replace("\n", " ").encode(errors="replace").decode()
    return JSONResponse({key: text}, status, {"Retry-After": "5"} if status in (429, 503) else None)
