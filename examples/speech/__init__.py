"""Ambient layers and Federated Dropout in small Conformers, on spoken digits."""

import svdcnn.layers.federated  # noqa: F401 (it turns off Flower's telemetry, so it comes before Flower)
