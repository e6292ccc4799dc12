from dataclasses import replace

import pytest
from playwright.sync_api import expect

from scripts.browser.chromium import chromium
from svdcnn.export.exporter import export_model

from support import NETWORKS, exported, require_tool, small_checkpoint


@pytest.fixture(scope="session")
def browser():
    require_tool("chromium")
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def tab(browser):
    expect.set_options(timeout=30_000)  # for a busy machine
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture(scope="session")
def built_in(tmp_path_factory):
    """The built-in model's folder, as a user gets it. Tests that change it take a copy."""
    return export_model(None, tmp_path_factory.mktemp("export") / "web", format="web").path


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A multi-label model's file, whose labels and credit look like code."""
    labels = (
        "<script>alert(1)</script>",
        "*/",
        "<img src=x onerror=alert(1)>",
        "__proto__",
        "שלום",
        "W" * 150,
    )
    name, fields = NETWORKS["multi-label"]
    checkpoint = replace(
        small_checkpoint(name, labels=labels, length=64, **fields),
        credit="<b>Ours</b> &amp; yours",
        thresholds=(0, 0, 0, 0, 1, 0),
    )
    path = tmp_path_factory.mktemp("awkward") / "awkward.svdcnn"
    path.write_bytes(exported(checkpoint, "svdcnn", "int8"))
    return path
