import pytest

from svdcnn.base.errors import SvdcnnError
from svdcnn.corpus import limits, read_labels


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[(text, "cp1252") for text in ("café time", "it’s late", "mañana", "Grüße aus Köln")],
        *[("café 😀", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32")],
        ("разбуди меня в семь утра", "cp1251"),
        ("zażółć gęślą jaźń", "cp1250"),
        ("很快，好吃，味道足，量大", "gbk"),
        ("明日の朝七時に起こして", "shift_jis"),
    ],
)
def test_the_encoding_is_found_and_noted_unless_utf8(save, read, text, encoding):
    rows, notes = read(save(f"text,label\nplay some jazz,a\n{text},b\n".encode(encoding)))
    assert rows == [("play some jazz", "a"), (text, "b")]
    assert ("--encoding" in notes) != encoding.startswith("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(save, read, encoding):
    content = "text,label\n" + f"{'plain words ' * 20},a\n" * 2_000 + "café time,b\n"
    assert read(save(content.encode(encoding)))[0][-1] == ("café time", "b")


def test_the_note_shows_a_decoded_line_so_that_a_wrong_guess_is_seen(save, read):
    rows, notes = read(save("text,label\nplay some jazz,a\ncosts £5,b\n".encode("cp1252")))
    assert f"which gives '{rows[1][0]},b'" in notes and "pass --encoding" in notes


def test_the_option_overrules_and_decoding_is_strict(save, read, refusal):
    path = save(("text\n" + "plain\n" * 3_000 + "łódź\n").encode("cp1250"))
    assert read(path, encoding="cp1250")[0][-1] == ("łódź", None)
    assert "line 3002: not valid utf-8; name the encoding with --encoding" in refusal(path, encoding="utf-8")


@pytest.mark.parametrize("encoding", ["klingon", "base64", "utf-16", "idna", ""])
def test_an_encoding_that_cannot_serve_is_refused(save, refusal, encoding):
    assert "--encoding" in refusal(save("text\ncafé\n"), encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_label_names(save, encoding):
    path = save("World \r\n\r\nCafé news\r\nSci/Tech".encode(encoding), "labels.txt")
    assert read_labels(path) == ("World", "Café news", "Sci/Tech")


@pytest.mark.parametrize(
    ("content", "cause"),
    [("a\nb\na\n", "row 3: 'a' repeats row 1"), ("\n \n", "no label names"), ("a" * 2**21, "the limit")],
    ids=["repeat", "blank", "large"],
)
def test_bad_label_names_are_refused(save, content, cause):
    with pytest.raises(SvdcnnError, match=cause):
        read_labels(save(content, "labels.txt"))


def test_a_file_that_is_ascii_as_far_as_detection_reads_is_utf8(save, read, refusal, monkeypatch):
    monkeypatch.setattr(limits, "ENCODING_BYTES", 4_096)
    content = "text\n" + "plain\n" * 3_000 + "café\n"
    assert read(save(content))[0][-1] == ("café", None)
    assert "line 3002: not valid utf-8" in refusal(save(content.encode("cp1252")))
