"""What the made-up rows are made of, and a way to stop a run."""

KEYWORDS = {
    "-1": ["broken", "refund", "awful"],
    "2": ["parcel", "track", "late"],
    "10": ["thanks", "lovely", "great"],
}
FILLER = ["the", "my", "order", "is", "was", "today", "very", "and", "please", "it", "so", "you"]


class Stop(BaseException):
    pass


def stop_at(fraction, part="training"):
    def progress(task, done, total):
        if task.startswith(part) and done >= fraction * total:
            raise Stop

    return progress
