"""Put a label beside each point, clear of the points and of the other labels."""

import math
from collections.abc import Iterator, Sequence

from svdcnn.report.axes import FONT, Box, text_width

Spot = tuple[float, float]

_DOT = 6  # the room that a point takes, from its centre
_LINE = FONT + 2
_DISTANCES = (8, 18, 30, 44, 60, 80)
# Degrees from the right, in order of preference.
_ANGLES = (0, 180, 90, 270, 30, 330, 150, 210, 60, 300, 120, 240)


def place_labels(spots: Sequence[Spot], labels: Sequence[str], bounds: Box) -> list[Box | None]:
    """A box for each label, or None where there is no room for it."""
    taken = [Box(x - _DOT, y - _DOT, x + _DOT, y + _DOT) for x, y in spots]
    placed: list[Box | None] = [None] * len(spots)

    def crowding(index: int) -> float:
        return sum(1 / (1 + math.dist(spots[index], other)) for other in spots)

    # Those with the least choice go first.
    for index in sorted(range(len(spots)), key=crowding, reverse=True):
        if not labels[index]:
            continue
        free = [
            box
            for box in _candidates(spots[index], text_width(labels[index]))
            if bounds.holds(box) and not any(map(box.overlaps, taken))
        ]
        if free:
            # A label that lies nearer to another point would be read as that point's.
            box = placed[index] = min(free, key=lambda box: _doubt(box, spots[index], spots))
            taken.append(box)
    return placed


def nearest(box: Box, spot: Spot) -> Spot:
    return min(max(spot[0], box.left), box.right), min(max(spot[1], box.top), box.bottom)


def _doubt(box: Box, own: Spot, spots: Sequence[Spot]) -> int:
    gap = math.dist(own, nearest(box, own))
    rivals = sum(math.dist(spot, nearest(box, spot)) < min(gap, 12) + 3 for spot in spots if spot != own)
    return round(gap / 4) + 4 * rivals


def _candidates(spot: Spot, width: float) -> Iterator[Box]:
    for distance in _DISTANCES:
        for angle in map(math.radians, _ANGLES):
            across, up = round(math.cos(angle), 6), round(math.sin(angle), 6)
            x = spot[0] + distance * across + (math.copysign(width / 2, across) if across else 0)
            y = spot[1] - (distance + _LINE / 2) * up
            yield Box(x - width / 2, y - _LINE / 2, x + width / 2, y + _LINE / 2)
