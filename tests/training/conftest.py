import random
from pathlib import Path

import pytest
from training.words import FILLER, KEYWORDS


@pytest.fixture
def write_rows(tmp_path, monkeypatch):
    """Each text has one word that gives its label away."""
    monkeypatch.chdir(tmp_path)

    def write(name="data.csv", each=60, keywords=KEYWORDS, seed=0, extra=""):
        generator, lines = random.Random(seed), []
        for label, words in keywords.items():
            for _ in range(each):
                text = [*generator.choices(FILLER, k=generator.randint(2, 5)), generator.choice(words)]
                lines.append(f"{' '.join(generator.sample(text, len(text)))},{label}\n")
        Path(name).write_text("text,label\n" + "".join(lines) + extra, encoding="utf-8")
        return name

    return write
