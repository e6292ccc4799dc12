"""Federated Dropout (Caldas et al. 2018), on Flower."""

import os

# Flower reads these when it is imported. Users' texts are private, and nothing of ours phones home.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
