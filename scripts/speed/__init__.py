"""The default model's speed, through public calls. See docs/performance.md."""
