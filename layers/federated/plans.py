"""Which layers drop how many of their channels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from svdcnn.base.errors import SvdcnnError
from svdcnn.layers.ablation import Ranking
from svdcnn.layers.channels import Channels
from svdcnn.models.config import Config

_PLAN = re.compile(
    r"none|flat:(?P<flat>\d{1,3})%?|(?P<end>ambient|critical):(?P<count>\d{1,4})(:(?P<own>\d{1,3})%?)?"
)


@dataclass(frozen=True)
class Plan:
    percent: int
    end: str | None = None  # ambient or critical, or None for every layer
    count: int = 0

    @classmethod
    def parse(cls, typed: str) -> "Plan":
        match = _PLAN.fullmatch("".join(typed.lower().split()))
        if not match:
            raise SvdcnnError(
                f"--dropout must be none, flat:PERCENT, ambient:N or critical:N, not {typed!r:.40}"
            )
        percent = int(match["flat"] or match["own"] or (50 if match["end"] else 0))
        if percent > 99:
            raise SvdcnnError(f"--dropout {typed} would leave no channels: drop under 100 percent")
        return cls(percent, match["end"], int(match["count"] or 0))

    def check(self, config: Config) -> None:
        if self.end and config.is_table:
            raise SvdcnnError(
                f"{self.end}:N ranks blocks of convs, and a table has none: "
                "use --dropout flat:20, or train with --arch svdcnn-ngram"
            )

    def widths(
        self, sets: Sequence[Channels], rank: Callable[[], Ranking], rows: Sequence[Channels] = ()
    ) -> dict[Channels, int]:
        """Return how many channels a client gets, in each set that drops any. Flat plans drop `rows` too."""
        chosen = [*sets, *(() if self.end else rows)]
        if self.end:
            if not 1 <= self.count <= len(sets):
                raise SvdcnnError(
                    f"{self.end}:N takes 1 to {len(sets)} layers of this network, not {self.count}"
                )
            order = [layer.name for layer in rank().layers]
            chosen.sort(key=lambda channels: order.index(channels.layer), reverse=self.end == "ambient")
            chosen = chosen[: self.count]
        kept = {it: max(1, round(it.width / it.group * (1 - self.percent / 100))) * it.group for it in chosen}
        return {channels: width for channels, width in kept.items() if width < channels.width}
