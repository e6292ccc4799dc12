"""A benchmark's result for people: tables for a terminal, Markdown, and an HTML page."""

from svdcnn.benchmarks.views.documents import html_page, markdown, tables

__all__ = ["html_page", "markdown", "tables"]
