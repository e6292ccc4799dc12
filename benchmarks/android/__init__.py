"""Time exported files on a phone, over adb. Nothing here imports torch."""

from svdcnn.benchmarks.android.phone import Phone, find_phone
from svdcnn.benchmarks.android.run import PhoneRun, run_on_phone

__all__ = ["Phone", "PhoneRun", "find_phone", "run_on_phone"]
