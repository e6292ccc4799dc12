"""Our web engine against ONNX Runtime Web and LiteRT.js, in Chromium. See docs/performance.md."""
