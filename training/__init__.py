"""From labelled text to a checkpoint. `train.py` calls the steps, in this order:

dataset       read the rows, and hold some out
features      choose the alphabet, the n-grams and the table's size
off_topic     the gate, which turns away texts on other subjects
fine_tune     with --from: make room for new labels, and rehearse the old
distil        teach it other words, from word vectors and any `teacher`
linear        fit the table; a network with convs goes to `neural/` too
calibration   the temperature and the thresholds
label_errors  what is wrong with the data
"""

from typing import TYPE_CHECKING

import lazy_loader

__all__ = ["Training", "train_model"]

if TYPE_CHECKING:
    from svdcnn.training.train import Training, train_model
else:
    __getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"train": __all__})
