"""The Free Spoken Digit Dataset as log-mel features, strung into utterances of one to four digits."""

import random
import re
import wave
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from svdcnn.base.errors import SvdcnnError, first_line

MELS = 32
_RATE, _WINDOW, _HOP = 8000, 256, 80
_SILENCE, _GAP = -2.0, 8  # a feature's value, and frames, between words
_NAME = re.compile(r"(?:.*/)?(\d)_([a-z]+)_(\d+)\.wav")


@dataclass(frozen=True)
class Recording:
    digit: int
    speaker: str
    take: int
    features: Tensor  # [frames, mels]


def read_recordings(path: Path) -> list[Recording]:
    filters, found = _mel_filters(), []
    try:
        with zipfile.ZipFile(path) as archive:
            for match in filter(None, map(_NAME.fullmatch, sorted(archive.namelist()))):
                with wave.open(archive.open(match[0])) as file:
                    if file.getparams()[:3] != (1, 2, _RATE):
                        raise SvdcnnError(f"{match[0]} is not 16-bit mono at {_RATE} Hz")
                    samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(2**15)
                found.append(Recording(int(match[1]), match[2], int(match[3]), _features(samples, filters)))
    except (OSError, EOFError, zipfile.BadZipFile, wave.Error) as error:
        raise SvdcnnError(f"cannot read {path} as a zip of WAV files: {first_line(error)}") from error
    return found


def _mel_filters() -> Tensor:
    """[bins, mels]: triangles that are evenly spaced in pitch."""
    pitch = torch.log1p(torch.fft.rfftfreq(_WINDOW, 1 / _RATE) / 700)
    place = pitch / pitch[-1] * (MELS + 1)
    return (1 - (place[:, None] - torch.arange(1, MELS + 1)).abs()).clamp(min=0)


def _features(samples: np.ndarray, filters: Tensor) -> Tensor:
    window = torch.hann_window(_WINDOW)
    spectrum = torch.stft(torch.from_numpy(samples), _WINDOW, _HOP, window=window, return_complex=True)
    mels = (spectrum.abs().square().T @ filters + 1e-8).log()
    return (mels - mels.mean()) / mels.std()


def utterances(recordings: Sequence[Recording], generator: random.Random) -> list[list[Recording]]:
    """Each recording is used once, and an utterance has one speaker."""
    found = []
    for speaker in sorted({each.speaker for each in recordings}):
        left = [each for each in recordings if each.speaker == speaker]
        generator.shuffle(left)
        while left:
            count = generator.randint(1, 4)
            found.append(left[:count])
            del left[:count]
    return found


def batches(said: Sequence[list[Recording]], size: int) -> list[tuple[Tensor, list[list[int]]]]:
    """Utterances of like length as [batch, frames, mels], and their digits. Silence is the padding."""
    gap = torch.full((_GAP, MELS), _SILENCE)
    ordered = sorted(said, key=lambda words: sum(len(word.features) + _GAP for word in words))
    found = []
    for start in range(0, len(ordered), size):
        chosen = ordered[start : start + size]
        sounds = [torch.cat([part for word in words for part in (word.features, gap)]) for words in chosen]
        padded = torch.nn.utils.rnn.pad_sequence(sounds, batch_first=True, padding_value=_SILENCE)
        found.append((padded, [[word.digit for word in words] for words in chosen]))
    return found
