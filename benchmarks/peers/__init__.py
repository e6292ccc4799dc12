"""The same checkpoint through other converters, and fastText on the same rows. See docs/performance.md."""
