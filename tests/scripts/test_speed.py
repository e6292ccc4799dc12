import pytest

from scripts.speed.workbench import build_timer, output_of
from svdcnn.base import SvdcnnError

from support import FIXTURES, require_tool


@pytest.mark.core
def test_the_timer_makes_each_pass_and_refuses_kernels_that_are_missing(tmp_path):
    timer = build_timer(tmp_path / "timer", "svdcnn_predict_best", compiler=[require_tool("cc")])
    (texts := tmp_path / "texts").write_text("red light\n\nblue sky\n")
    arguments = timer, FIXTURES / "model-v1.svdcnn", texts, 3
    assert len([*map(float, output_of(*arguments, "plain").split())]) == 3
    with pytest.raises(SvdcnnError, match="timer failed with status 3"):
        output_of(*arguments, "no-such-kernels")
