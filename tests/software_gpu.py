"""Chromium's software Vulkan adapter. LiteRT's real GPU accelerator runs on it, with no GPU."""

from contextlib import contextmanager

import pytest

from support import require_tool

_DRIVER = "/usr/lib/chromium/vk_swiftshader_icd.json"


@contextmanager
def software_adapter():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VK_ICD_FILENAMES", require_tool(_DRIVER))
        yield
