import pytest
from hypothesis import given
from hypothesis import strategies as st

from svdcnn.base import SvdcnnError
from svdcnn.base.sizes import MAX_SIZE, format_size, parse_size

SPELLINGS = {
    800_000: [
        *(
            "800KB",
            "800 kb",
            " 800  kB ",
            "800\u00a0KB",
            "800 kilobytes",
            "0.8 MB",
            ".8mb",
            "0,8 MB",
            "0,800 MB",
        ),
        *(800000, 8e5, "800000", "800,000", "800_000", "800 000", "800\u202f000 B", "800'000 bytes"),
    ],
    1_048_576: ["1 MiB", "1024KiB", "1,024 kib", "1,048,576"],
    1_500_500: ["1,500.5 KB"],
    4_350_000: ["4.35 MB"],  # which is 4349999.99… in floating point
    2_936_012: ["2.80 MiB"],
}


@pytest.mark.parametrize(("typed", "size"), [(each, size) for size in SPELLINGS for each in SPELLINGS[size]])
def test_sizes_as_people_type_them(typed, size):
    assert parse_size(typed) == size


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("800K", "KB or KiB"),
        ("1,500 MB", "1500 or 1.500"),
        ("800.000", "whole number of bytes"),
        (2.8, "add a unit"),
        (3.0, "add a unit"),
        ("1.000.000", "unclear number"),
        ("80,00", "unclear number"),
        ("800 kbit", "unknown unit"),
        ("0 KB", "not from 1"),
        ("9" * 20, "not from 1"),
        *(
            (typed, "not a size")
            for typed in ("", "KB", "-5 KB", -5, True, float("nan"), "9" * 5000, ["1 MB"])
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_unclear_is_refused_with_the_cause(typed, cause):
    with pytest.raises(SvdcnnError, match=cause):
        parse_size(typed)


def test_format():
    sizes = 999, 1000, 854_000, 999_960, 2_933_328, 10**9
    assert [*map(format_size, sizes)] == ["999 B", "1.0 KB", "854.0 KB", "1.00 MB", "2.93 MB", "1.00 GB"]


@given(st.integers(1, MAX_SIZE))
def test_what_is_printed_reads_back(size):
    assert parse_size(f"{size:,} B") == size
    assert parse_size(format_size(size)) == pytest.approx(size, rel=0.05)


@given(st.text("0123456789.,_' kKMiBe-", max_size=12))
def test_any_text_is_a_size_or_our_error(typed):
    try:
        assert 1 <= parse_size(typed) <= MAX_SIZE
    except SvdcnnError as error:
        assert repr(typed) in str(error)
