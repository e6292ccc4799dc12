"""A small Conformer (Gulati et al. 2020) with a CTC head over ten digits."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from examples.speech.digits import MELS
from svdcnn.layers.channels import Channels

BLANK = 10
_STACKED = 4  # frames of 10 ms in each of the encoder's


class FeedForward(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm, self.up, self.down = (
            nn.LayerNorm(width),
            nn.Linear(width, hidden),
            nn.Linear(hidden, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.down(functional.silu(self.up(self.norm(x))))
        return y


class Convolution(nn.Module):
    """The one place where the two norms differ. It also tells attention what order the frames are in."""

    def __init__(self, width: int, norm: str) -> None:
        super().__init__()
        self.norm, self.gate = nn.LayerNorm(width), nn.Linear(width, 2 * width)
        self.depthwise = nn.Conv1d(width, width, 7, padding=3, groups=width, bias=False)
        self.inner_norm = nn.BatchNorm1d(width) if norm == "batch" else nn.GroupNorm(4, width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        gated = functional.glu(self.gate(self.norm(x))).transpose(1, 2)
        y: Tensor = self.out(functional.silu(self.inner_norm(self.depthwise(gated))).transpose(1, 2))
        return y


class Block(nn.Module):
    def __init__(self, width: int, hidden: int, norm: str) -> None:
        super().__init__()
        self.first, self.last = FeedForward(width, hidden), FeedForward(width, hidden)
        self.attention_norm, self.attention = (
            nn.LayerNorm(width),
            nn.MultiheadAttention(width, 4, batch_first=True),
        )
        self.convolution, self.norm = Convolution(width, norm), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.first(x) / 2
        normed = self.attention_norm(x)
        x = x + self.attention(normed, normed, normed, need_weights=False)[0]
        x = x + self.convolution(x)
        y: Tensor = self.norm(x + self.last(x) / 2)
        return y


class Conformer(nn.Module):
    def __init__(self, width: int, hidden: Sequence[int], norm: str) -> None:
        """`hidden` has the feed-forward width of each block."""
        super().__init__()
        self.width, self.hidden, self.norm = width, hidden, norm
        self.front = nn.Conv1d(MELS, width, 2 * _STACKED, stride=_STACKED, padding=_STACKED)
        self.blocks = nn.Sequential(*(Block(width, each, norm) for each in hidden))
        self.head = nn.Linear(width, BLANK + 1)

    def forward(self, features: Tensor) -> Tensor:
        """[batch, frames, mels] to log-probabilities [batch, frames ÷ 4, digits and blank]."""
        logits: Tensor = self.head(self.blocks(self.front(features.transpose(1, 2)).transpose(1, 2)))
        return logits.log_softmax(2)

    def droppable(self) -> list[Channels]:
        """The hidden units of each block's two feed-forward modules."""
        return [
            Channels(
                name := f"blocks.{index}",
                hidden,
                writers=(f"{name}.first.up", f"{name}.last.up"),
                readers=(f"{name}.first.down.weight", f"{name}.last.down.weight"),
            )
            for index, hidden in enumerate(self.hidden)
        ]
