"""The server, which listens on this machine's loopback address alone."""

import secrets
import socket
import threading
from typing import Self

import uvicorn
from rasterio.env import set_gdal_config

from geoleaf.core.errors import GeoleafError
from geoleaf.review_app.guard import Guard
from geoleaf.review_app.routes import build_app
from geoleaf.review_app.session import Session
from geoleaf.scenes.raster.file import GDAL_CACHE_BYTES

_LOOPBACK = "127.0.0.1"


class Review:
    """A running review page. It stops at `close`, at the end of a `with` block, or when Python ends.

    Attributes:
        url: The page's address. Whoever has it, on this machine, can see the images and change the review.
        folder: Where the scribbles, the model, the ratings and the exclusions are saved.

    Example:
        >>> with geoleaf.review("survey") as page:
        ...     page.wait()
    """

    def __init__(self, session: Session, port: int) -> None:
        try:
            listener = socket.create_server((_LOOPBACK, port))
        except (OSError, OverflowError) as error:
            raise GeoleafError(f"Port {port} cannot be used: {error}. Leave out --port.") from error
        port = listener.getsockname()[1]
        token = secrets.token_urlsafe(24)
        self.url = f"http://{_LOOPBACK}:{port}/{token}/"
        self.folder = session.folder.path
        set_gdal_config("GDAL_CACHEMAX", GDAL_CACHE_BYTES)
        config = uvicorn.Config(
            Guard(build_app(session, token), token, port),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=3,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until the program is interrupted."""
        while self._thread.is_alive():
            self._thread.join(0.5)  # Windows hears Ctrl+C only between waits

    def close(self) -> None:
        """Stop serving. All the work is already saved."""
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Review at {self.url}>"
