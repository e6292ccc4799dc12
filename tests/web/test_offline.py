"""What a returning visitor gets from a host that hangs, fails, or is part way through an upload."""

import mimetypes
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from svdcnn.base.outputs import stamped

pytestmark = pytest.mark.browser

MODEL = "model.svdcnn"
OLD, NEW = "60", "6 (multi-label)"  # the labels of the built-in model, and of the awkward one
MAINTENANCE = b"<!doctype html><html><body><h1>Back soon</h1></body></html>"
STAMP = re.compile(rb"^.* svdcnn-export .*\n", re.MULTILINE)


class Host(ThreadingHTTPServer):
    """Serves `files` by name. In place of its bytes, a file may have a function that answers for it."""

    request_queue_size = 64

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.resumed = files, threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:] or "index.html"
        found = self.server.files.get(name, status(404))
        with suppress(ConnectionError):
            found(self) if callable(found) else self.send(found, mimetypes.guess_type(name)[0])

    def send(self, content, kind=None, code=200, length=None):
        self.send_response(code)
        self.send_header("Content-Type", kind or "application/octet-stream")
        self.send_header("Content-Length", str(length or len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def status(code):
    return lambda request: request.send(MAINTENANCE, "text/html", code)


def cut(content):
    return lambda request: request.send(half(content), length=len(content))


def held(content, name):
    """Accepts the request, and answers only once the host has resumed."""
    return lambda request: (
        request.server.resumed.wait() and request.send(content, mimetypes.guess_type(name)[0])
    )


def half(content):
    return content[: len(content) // 2]


def of_another_release(name, content):
    return stamped({name: b"/* another release */\n" + STAMP.sub(b"", content)})[name]


class Visitor:
    def __init__(self, tab, host):
        self.tab, self.host = tab, host

    def visit(self, files):
        self.host.files = files
        self.tab.goto(self.host.url)

    def sees(self, labels, files):
        """Visit, and get an answer from the model that has so many labels."""
        self.visit(files)
        expect(self.tab.locator("#facts dd").nth(1)).to_have_text(labels)
        expect(self.tab.get_by_text("Works offline")).to_be_visible()
        self.tab.get_by_label("Your text").fill("wake me at six")
        expect(self.tab.locator("#verdict")).to_contain_text("alarm_set" if labels == OLD else "__proto__")

    def sees_offline(self, labels):
        self.sees(labels, dict.fromkeys(self.host.files, lambda request: None))

    def waits_until_saved(self, name, content):
        """A copy is written after the page is shown. Wait until it is the only one."""
        saved = """async (name) => {
          const names = await caches.keys();
          const found = await Promise.all(names.map((cacheName) => caches.match(name, { cacheName })));
          return Promise.all(found.filter(Boolean).map(async (file) => (await file.blob()).size));
        }"""
        self.waits_for(lambda: self.tab.evaluate(saved, name) == [len(content)])

    def waits_for(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            self.tab.wait_for_timeout(50)


@pytest.fixture(scope="module")
def old(built_in):
    return {path.name: path.read_bytes() for path in built_in.iterdir()}


@pytest.fixture(scope="module")
def new(old, awkward):
    return old | {MODEL: awkward.read_bytes()}


@contextmanager
def new_site(tab):
    """Each has a port of its own, so the browser has saved nothing of it."""
    with Host({}) as host:
        threading.Thread(target=host.serve_forever, args=[0.02], daemon=True).start()
        yield Visitor(tab, host)
        host.resumed.set()
        host.shutdown()


@pytest.fixture
def newcomer(tab):
    with new_site(tab) as newcomer:
        yield newcomer


@pytest.fixture(scope="module")
def regular(tab, old):
    """One visitor meets every broken upload, so each visit also shows that the last left the copy whole."""
    with new_site(tab) as regular:
        regular.sees(OLD, old)
        yield regular


@pytest.fixture
def visitor(newcomer, old):
    newcomer.sees(OLD, old)
    return newcomer


def test_a_host_that_hangs_gives_the_saved_copy_and_then_the_new_export(visitor, new):
    started = time.monotonic()
    visitor.sees(OLD, {name: held(content, name) for name, content in new.items()})
    assert time.monotonic() - started < 10  # 3 on an idle machine
    expect(
        visitor.tab.get_by_text("This is the saved copy, since the host is slow to answer")
    ).to_be_visible()
    visitor.host.resumed.set()
    visitor.waits_until_saved(MODEL, new[MODEL])
    visitor.sees_offline(NEW)


BROKEN = {
    "the model is half uploaded": lambda files: {MODEL: half(files[MODEL])},
    "the model's download is cut": lambda files: {MODEL: cut(files[MODEL])},
    "the model gives 404": lambda files: {MODEL: status(404)},
    "everything gives 404": lambda files: dict.fromkeys(files, status(404)),
    "everything is a maintenance page": lambda files: dict.fromkeys(files, status(200)),
    "the styles are a maintenance page": lambda files: {"page.css": status(200)},
    "the engine is half uploaded": lambda files: {"svdcnn.wasm": half(files["svdcnn.wasm"])},
    "the page is half uploaded": lambda files: {"index.html": files["index.html"][:300]},
    "a script stops between functions": lambda files: {"dom.js": files["dom.js"].split(b"\n}\n")[0] + b"\n}"},
    "an edited script is half uploaded": lambda files: {"dom.js": b"export function element(id) {\n"},
    "a script is of another release": lambda files: {"dom.js": of_another_release("dom.js", files["dom.js"])},
    "the engine is of another release": lambda files: {"svdcnn.wasm": files["svdcnn.wasm"] + b"\0\2\1x"},
    "the host is unreachable": lambda files: dict.fromkeys(files, lambda request: None),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_upload_gives_the_saved_copy(regular, new, fault):
    regular.sees(OLD, new | BROKEN[fault](new))
    expect(regular.tab.get_by_text("This is the saved copy")).to_be_visible()


def test_the_owners_edits_show_at_once_and_are_saved(visitor, new):
    page = re.sub(rb".*icon\.svg.*", b"", new["index.html"]).replace(b"<h1>Text classifier", b"<h1>Our desk")
    edited = new | {
        "index.html": page,
        "page.css": b"h1 { color: rgb(1, 2, 3) }",
        "dom.js": new["dom.js"].replace(b"\n", b"\r\n"),
        "icon.svg": status(404),
    }
    visitor.sees(NEW, edited)
    expect(visitor.tab.get_by_text("saved copy")).to_be_hidden()
    visitor.waits_until_saved(MODEL, new[MODEL])
    visitor.sees_offline(NEW)
    expect(visitor.tab.get_by_role("heading", name="Our desk")).to_have_css("color", "rgb(1, 2, 3)")


def test_a_site_that_replaces_the_page_is_shown(visitor, old):
    back_soon = visitor.tab.get_by_role("heading", name="Back soon")
    visitor.visit({"index.html": MAINTENANCE})
    expect(back_soon).to_be_visible()

    # One that answers every address with its page looks like maintenance, until that has lasted a day.
    everywhere = dict.fromkeys(old, status(200))
    visitor.sees(OLD, everywhere)
    (worker,) = (
        found for found in visitor.tab.context.service_workers if found.url.startswith(visitor.host.url)
    )
    worker.evaluate("() => { const now = Date.now; Date.now = () => now() + 25 * 3600e3; }")
    visitor.visit(everywhere)
    expect(back_soon).to_be_visible()
    visitor.sees(OLD, old | {MODEL: half(old[MODEL])})


def test_a_visitor_with_the_first_releases_worker_moves_over(newcomer, old, new):
    tab = newcomer.tab
    newcomer.sees(OLD, old | {"offline.js": Path(__file__).with_name("offline-v1.js").read_bytes()})
    (first_cache,) = tab.evaluate("caches.keys()")
    newcomer.sees(NEW, new)
    tab.evaluate(
        "async () => void (await (await navigator.serviceWorker.ready).update())"
    )  # or after a pause
    newcomer.waits_for(lambda: first_cache not in tab.evaluate("caches.keys()"))
    newcomer.sees(NEW, old | {MODEL: half(old[MODEL])})
    newcomer.sees_offline(NEW)


def test_a_first_visit_to_a_half_uploaded_model_saves_nothing(newcomer, old):
    newcomer.visit(old | {MODEL: half(old[MODEL])})
    expect(newcomer.tab.locator("#verdict")).to_have_text("No model")
    ends = """async () => {
      const { installing } = await navigator.serviceWorker.register("offline.js");
      if (installing) await new Promise((done) => (installing.onstatechange = done));
      return installing?.state;
    }"""
    assert newcomer.tab.evaluate(ends) == "redundant"
    expect(newcomer.tab.get_by_text("Works offline")).to_be_hidden()
    newcomer.sees(OLD, old)


def test_a_wrong_file_picked_while_the_model_loads_does_not_discard_it(newcomer, old):
    tab = newcomer.tab
    with tab.expect_request(f"**/{MODEL}"):
        newcomer.visit(old | {MODEL: held(old[MODEL], MODEL)})
    tab.locator("#picker").set_input_files(
        {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"hello"}
    )
    expect(tab.get_by_role("alert")).to_contain_text("Cannot open notes.txt")
    assert tab.locator("#verdict").inner_text() == "Loading the model…"
    newcomer.host.resumed.set()
    expect(tab.locator("#facts dd").nth(1)).to_have_text(OLD)
    expect(tab.get_by_role("alert")).to_contain_text("Cannot open notes.txt")


def test_a_model_picked_while_the_sites_loads_stays(newcomer, old, awkward):
    tab = newcomer.tab
    with tab.expect_request(f"**/{MODEL}"):
        newcomer.visit(old | {MODEL: held(old[MODEL], MODEL)})
    tab.locator("#picker").set_input_files(awkward)
    expect(tab.locator("#facts dd").nth(1)).to_have_text(NEW)
    newcomer.host.resumed.set()
    expect(tab.get_by_text("Works offline")).to_be_visible()
    expect(tab.locator("#facts dd").nth(1)).to_have_text(NEW)
