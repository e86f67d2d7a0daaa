"""Who may use a server: programs and its own page on this machine, or whoever has its token."""

import hmac
import ipaddress
import os
import re

from starlette.datastructures import Headers

from clearway.errors import ClearwayError
from clearway.restoring.client import TOKEN_VARIABLE
from clearway_serving.faults import Refusal

SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def token_for(host: str) -> str:
    """Empty where none is needed. It is never an argument, which other users could see."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if (token or not is_loopback(host)) and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token):
        raise ClearwayError(
            f"To serve on {host or 'every address'}, set {TOKEN_VARIABLE} to at least {SHORTEST_TOKEN} "
            "ASCII characters without spaces, such as the output of `openssl rand -hex 16`"
        )
    return token


def check_token(given: str, token: str) -> None:
    if token and not hmac.compare_digest(given.encode(), token.encode()):
        raise Refusal("unauthorized", "the token is wrong" if given else "this server needs a bearer token")


def check_site(headers: Headers) -> None:
    """Any page in a browser can reach loopback: by its address, or by pointing a name of its own there."""
    host = headers.get("host", "")
    if not is_loopback(re.sub(r":\d+$", "", host)):
        raise Refusal("forbidden", f"without {TOKEN_VARIABLE}, this server answers only to localhost")
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        raise Refusal("forbidden", "pages of other sites may not use this server")
