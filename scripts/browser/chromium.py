"""A folder served on loopback, and a Chromium to open it. The browser tests use these too."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, sync_playwright

from svdcnn.base.errors import SvdcnnError

HERE = Path(__file__).parent
NODE_MODULES = HERE.parents[1] / "tests" / "web" / "node_modules"
_QUIET = ("--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync")


@dataclass
class Site:
    """Its fields may be changed while it runs."""

    folder: Path
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)  # sent with every answer
    types: dict[str, str] = field(default_factory=dict)  # MIME types by suffix, in place of the usual
    reachable: bool = True
    requests: list[str] = field(default_factory=list)  # each one's path


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # a browser opens more connections at once than the usual five


@contextmanager
def serve(folder: Path) -> Iterator[Site]:
    site = Site(folder)

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments: Any) -> None:
            self.extensions_map = site.types
            super().__init__(*arguments, directory=folder)

        def do_GET(self) -> None:
            site.requests.append(self.path)
            if site.reachable:
                super().do_GET()

        def end_headers(self) -> None:
            for header in site.headers.items():
                self.send_header(*header)
            super().end_headers()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (program := shutil.which("chromium")):
        raise SvdcnnError("chromium is not on PATH: install it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*_QUIET, "--disable-gpu"])


def link_peers(folder: Path) -> None:
    """Adds peers.html, a blank page from which peers.js can import the stock engines."""
    if not NODE_MODULES.is_dir():
        raise SvdcnnError("the stock engines are not installed: run `npm ci` in tests/web")
    for path in (NODE_MODULES, HERE / "peers.html", *HERE.glob("*.js")):
        (folder / path.name).symlink_to(path)
