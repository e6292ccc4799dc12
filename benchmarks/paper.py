"""The figures that Duque et al. (2019) report. They are shown beside ours, and never in place of them."""

from dataclasses import dataclass

CITATION = "Duque et al. 2019"
PROCESSOR, GPU = "Intel i7-4770s", "GTX 1060"
CLASSES = 4


@dataclass(frozen=True)
class Published:
    storage_mb: float
    gpu_ms: float
    cpu_ms: float
    gpu_cpu_ratio: float  # which the paper calls its "CPU/GPU ratio"
    # Accuracy, in percent.
    ag_news: float
    yelp_polarity: float
    yelp_full: float


PAPER = {
    "svdcnn-9": Published(2.80, 5.53, 25.88, 0.21, 90.13, 94.99, 61.97),
    "svdcnn-17": Published(5.52, 9.84, 47.80, 0.21, 90.43, 95.04, 63.00),
    "svdcnn-29": Published(6.03, 15.14, 74.03, 0.20, 90.55, 95.26, 63.20),
    "vdcnn-9": Published(54.75, 4.48, 29.13, 0.15, 90.83, 95.12, 63.27),
    "vdcnn-17": Published(62.74, 7.08, 48.05, 0.15, 91.12, 95.50, 63.93),
    "vdcnn-29": Published(64.16, 10.26, 65.80, 0.16, 91.27, 95.72, 64.26),
    "char-cnn": Published(43.25, 10.32, 313.53, 0.03, 92.36, 95.64, 62.05),
}
