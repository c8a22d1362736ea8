"""Talking to a BrAPI v2 server, such as Breedbase. The token is read from the environment for each call."""

import http.client
import itertools
import json
import os
import re
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlencode

from geoleaf.core.errors import GeoleafError
from geoleaf.core.version import __version__
from geoleaf.files.text import MAX_BYTES

TOKEN_VARIABLE = "GEOLEAF_BRAPI_TOKEN"
MAX_ROWS = 2_000_000
PATIENCE_S = 300
WAITS_BEFORE_RETRY_S = (1.0, 4.0)
_PAGE_SIZE = 1000
_SCHEME = re.compile(r"(https?):[/\\]+", re.IGNORECASE)  # a Path keeps only one of the two slashes
_ADDRESS = re.compile(
    r"(?P<host>[\w.-]+(?::\d{1,5})?)(?P<folder>(?:/[\w.~%-]+)*?)"
    r"(?:/brapi/v2(?:/observations)?|(?:/brapi/v2/studies|/breeders/trial)/(?P<study>[\w.~%:-]+))?/?",
    re.ASCII,
)
_LOOPBACK = re.compile(r"http://(localhost|127\.0\.0\.1)[:/]")

Row = dict[str, Any]


class NoAnswer(GeoleafError):
    """The server failed or went silent, so it may or may not have done what was asked."""


def is_address(source: str | Path) -> bool:
    return bool(_SCHEME.match(str(source)))


@dataclass(frozen=True)
class Server:
    """A server's BrAPI address, and the study that the user's address named, if any."""

    url: str
    study_id: str | None = None

    @classmethod
    def at(cls, address: str | Path) -> "Server":
        """Parse the address of a server, of a study on it, or of a trial's page in Breedbase."""
        text = str(address).strip().replace("\\", "/")
        scheme = _SCHEME.match(text)
        parts = scheme and _ADDRESS.fullmatch(text, scheme.end())
        if not (scheme and parts):
            # The address is not repeated, since it may hold a password.
            raise GeoleafError(
                "Write the BrAPI address as https://HOST/brapi/v2/studies/ID, with no password and nothing "
                f"after a '?'. Put the token in the environment variable {TOKEN_VARIABLE}."
            )
        url = f"{scheme[1].lower()}://{parts['host']}{parts['folder']}/brapi/v2"
        return cls(url, parts["study"] and unquote(parts["study"]))

    def rows(self, call: str, **filters: str) -> list[Row]:
        """Fetch every page of a list."""
        rows: list[Row] = []
        previous = None
        for page in itertools.count():
            found, page_count = self._page(call, filters | {"page": str(page), "pageSize": str(_PAGE_SIZE)})
            if found == previous and page_count:
                raise GeoleafError(f"{self.url} gives the same page of {call} twice. Tell its administrator.")
            if not found or found == previous:
                break
            rows += found
            previous = found
            if len(rows) > MAX_ROWS:
                raise GeoleafError(f"{self.url} has over {MAX_ROWS:,} {call} here, which is the limit.")
            if page_count and page + 1 >= page_count:
                break
        return rows

    def post(self, call: str, rows: list[Row]) -> None:
        """Send rows once. After `NoAnswer`, only a look at the server tells whether they were stored."""
        self._ask(call, json.dumps(rows).encode())

    def _page(self, call: str, query: dict[str, str]) -> tuple[list[Row], int]:
        """Return a page's rows, and the number of pages, which is 0 if the server does not say."""
        answer = self._ask_patiently(f"{call}?{urlencode(query)}")
        try:
            pagination = (answer.get("metadata") or {}).get("pagination") or {}
            return list(map(dict, answer["result"]["data"])), int(pagination.get("totalPages") or 0)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise GeoleafError(f"{self.url} gave no list of {call}. Check that it serves BrAPI v2.") from None

    def _ask_patiently(self, call: str) -> Row:
        for wait_s in WAITS_BEFORE_RETRY_S:
            try:
                return self._ask(call)
            except NoAnswer:
                time.sleep(wait_s)
        return self._ask(call)

    def _ask(self, call: str, body: bytes | None = None) -> Row:
        request = urllib.request.Request(f"{self.url}/{call}", body, self._headers())
        proxies = urllib.request.ProxyHandler({} if _LOOPBACK.match(self.url) else None)
        try:
            with urllib.request.build_opener(proxies, _NoRedirects).open(
                request, timeout=PATIENCE_S
            ) as reply:
                answer = json.loads(reply.read(MAX_BYTES))
        except urllib.error.HTTPError as error:
            raise self._refusal(error) from None
        except (OSError, http.client.HTTPException) as error:
            raise NoAnswer(f"{self.url} did not answer ({_quoted(error)}).") from None
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            raise NoAnswer(f"{self.url} did not answer in JSON. Check that it serves BrAPI v2.")
        if faults := _faults(answer):  # Breedbase gives some refusals the status 200
            raise GeoleafError(f"{self.url} refused: {_quoted(faults)}")
        return answer

    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json", "User-Agent": f"geoleaf/{__version__}"}
        if not (token := _token()):
            return headers
        if not re.fullmatch(r"[!-~]+", token):
            raise GeoleafError(f"{TOKEN_VARIABLE} holds a space or an accent. Copy the token again.")
        if not (self.url.startswith("https:") or _LOOPBACK.match(self.url)):
            raise GeoleafError(f"{self.url} is not encrypted, so the token is not sent to it. Use https.")
        return headers | {"Authorization": f"Bearer {token}"}

    def _refusal(self, error: urllib.error.HTTPError) -> GeoleafError:
        if error.code in (401, 403):
            return GeoleafError(
                f"{self.url} needs a login with enough rights. Put a current token in {TOKEN_VARIABLE}."
            )
        if error.code < 400:
            return GeoleafError(f"{self.url} has moved to {_quoted(error.headers['Location'])}. Give that.")
        text = error.read(10_000).decode("utf-8", "replace")
        try:
            text = _faults(json.loads(text)) or text
        except ValueError:
            text = "" if text.lstrip().startswith("<") else text
        kind = NoAnswer if error.code >= 500 or error.code in (408, 429) else GeoleafError
        return kind(f"{self.url} answered with error {error.code}. {_quoted(text)}".strip())


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the token to another address, and turn an upload into a download."""

    def redirect_request(self, *_: Any) -> None:
        return None


def _token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip().removeprefix("Bearer ")


def _faults(answer: Any) -> str:
    try:
        status = answer["metadata"]["status"]
        return "; ".join(str(each.get("message")) for each in status if each.get("messageType") == "ERROR")
    except (AttributeError, KeyError, TypeError):
        return ""


def _quoted(said: object) -> str:
    """Shorten what a server said to one printable line, without the token."""
    text = str(said).replace(_token(), "...") if _token() else str(said)
    return "".join(filter(str.isprintable, " ".join(text.split())))[:400]


def text_of(value: object) -> str:
    """Return a field as text. Servers give numbers and nulls where the standard has text."""
    return "" if value is None else str(value)
