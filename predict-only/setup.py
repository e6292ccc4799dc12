"""Build the same extension as the full install does."""

import runpy

runpy.run_path("../setup.py")
