import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svdcnn.base import SvdcnnError
from svdcnn.benchmarks.result import Case, LayerTime, LengthTiming, Timing
from svdcnn.benchmarks.result_io import MAX_BYTES, dump_result, load_result

from support import FIXTURES

RELEASED = FIXTURES / "bench-v1.json"
TEXT = RELEASED.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("results") / "run.json"

    def load(text, encoding="utf-8"):
        path.write_text(text, encoding)
        return load_result(path)

    return load


def test_version_1_still_opens():
    result = load_result(RELEASED)
    news, untrained = result.models
    assert (result.machine.libraries, result.settings.mean_characters) == ({"torch": "2.13.0"}, 236.5)
    assert news.cases[0].full == Timing(
        runs=1000, mean_ms=8, std_ms=0.5, median_ms=7.5, p90_ms=8.5, p99_ms=9.75
    )
    assert news.cases[2].by_length[0] == LengthTiming(characters=32, median_ms=0.15)
    assert news.cases[3] == Case(engine="onnxruntime", precision="int8", error="the engine ran out of memory")
    assert news.layers[0] == LayerTime(name="stem", op="Conv", ms=0.1)
    assert (untrained.source, untrained.trained, untrained.cases) == (None, False, ())


# A file name that is not UTF-8 reaches Python as lone surrogates.
@settings(max_examples=25)
@given(st.text() | st.just("caf\udce9"), st.floats(0, 1e9))
def test_what_is_dumped_loads_unchanged(load, text, figure):
    result = load_result(RELEASED)
    model = replace(result.models[0], source=text, storage_mb=figure)
    result = replace(result, models=(model,), notes=(text,))
    assert load(dump_result(result), "ascii") == result


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(load, encoding):
    assert load(TEXT.replace("\n", "\r\n"), encoding) == load_result(RELEASED)


def test_as_another_program_writes_it(load):
    stored = json.loads(TEXT, parse_int=float)
    stored |= {"version": "1", "battery": {"celsius": -3}}
    stored["models"][1] |= {"cases": None, "layers": None, "delegate": "nnapi"}
    assert load(json.dumps(stored)) == load_result(RELEASED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace('"version": 1', '"version": 2').replace("models", "networks"), "newer.*upgrade"),
        (TEXT.replace('"version": 1', '"version": "one"'), "version should be"),
        (TEXT.replace('"svdcnn-bench"', '"pytest-benchmark"'), "not the output of svdcnn-bench"),
        ("[1, 2]", "not the output of svdcnn-bench"),
        (TEXT[:900], "cut short"),
        ("[" * 100_000, "not JSON"),
        ("", "empty"),
        (" " * (MAX_BYTES + 1), "the limit"),
        (TEXT.replace('"trained": false,', ""), r"models\.1\.trained: field required"),
        (TEXT.replace("805200", '"big"'), r"models\.0\.cases\.2\.bytes"),
        (TEXT.replace("805200", "9" * 400), r"cases\.2\.bytes"),
        (TEXT.replace("7.5", "NaN"), r"full\.median_ms: nan"),
        (TEXT.replace("7.5", "-7.5"), r"full\.median_ms: -7\.5"),
        (TEXT.replace("0.895", "89.5"), "accuracy: 89.5 is not from 0 to 1"),
        (TEXT.replace("0.895", '0.895, "accuracy_interval": [0.8, 90]'), "90.0 is not from 0 to 1"),
    ],
    ids=lambda value: value if 0 < len(value) < 50 else "file",
)
def test_a_bad_file_is_one_line_that_names_it(load, text, cause):
    with pytest.raises(SvdcnnError, match=rf"\A.*run\.json.*{cause}.*\Z"):
        load(text)
