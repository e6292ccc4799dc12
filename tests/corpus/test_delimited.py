import pytest

from svdcnn.corpus import Corpus, Row

ROWS = [("wake me, please", "alarm"), ("play some jazz", "music")]
CLEAN = 'text,label\n"wake me, please",alarm\nplay some jazz,music\n'
TABS = "text\tlabel\nwake me, please\talarm\nplay some jazz\tmusic\n"

SAVED_AS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": TABS,
    "semicolons": TABS.replace("\t", ";"),
    "pipes": TABS.replace("\t", "|"),
    "sep line": "sep=^\n" + TABS.replace("\t", "^"),
    "padded header": 'Label, Text \nalarm,"wake me, please"\nmusic,play some jazz\n',
    "spaced": 'label, text\nalarm, "wake me, please"\nmusic, play some jazz\n',
    "pandas index": ',text,label\n0,"wake me, please",alarm\n1,play some jazz,music\n',
    "R row names": '"text","label"\n"1","wake me, please","alarm"\n"2","play some jazz","music"\n',
    "blank rows": '\ntext,label\n\n"wake me, please",alarm\n,\nplay some jazz,music\n\n',
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "other names": CLEAN.replace("text,label", "UTTERANCE,Intent"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows_and_no_notes(save, read, form):
    assert read(save(SAVED_AS[form])) == (ROWS, "")


@pytest.mark.parametrize("above", ["Intents\n", "Intents,\n,\n", "Exported,2024-05-01\nCategory,all\n\n"])
def test_rows_above_the_header_are_ignored_and_noted(save, read, above):
    rows, notes = read(save(above + CLEAN))
    assert rows == ROWS
    assert "above the header" in notes


def test_rows_are_numbered_as_a_spreadsheet_shows_them(save):
    path = save('sep=,\r\ntext,label\r\n"two\r\nlines",a\r\n\r\nlast,b\r\n')
    assert list(Corpus(path)) == [Row("two\nlines", "a", 2, (), 3), Row("last", "b", 4, (), 6)]


def test_cells_stay_strings_and_empty_texts_are_counted_on_each_pass(save):
    corpus = Corpus(save("text,label\n12345,-1\nNA,01\n,1\nnull,\n\n"))
    for _ in range(2):
        assert [(row.text, row.label) for row in corpus] == [("12345", "-1"), ("NA", "01"), ("null", None)]
        assert corpus.skipped == 1
        assert corpus.notes == ["skipped 1 row with no text (row 4)", "found no label in 1 row (row 5)"]


def test_texts_and_labels_are_tidied(save, read):
    assert read(save("text,label\n cafe\u0301\u00a0au lait ,\u00a0the\u0301\n"))[0] == [
        ("café au lait", "thé")
    ]


@pytest.mark.parametrize("size", [1_025, 200_000])
def test_a_long_cell_is_read_whole(save, read, size):
    text = ("word,\n" * size)[: size - 1] + "."
    assert read(save(f'text,label\n"{text}",a\nnext,b\n')) == ([(text, "a"), ("next", "b")], "")


@pytest.mark.parametrize(
    "rest", ["two,b\nthree,c\n", 'two,b\n"three, four",c\n', "two,b\n" * 400_000], ids=len
)
def test_an_unclosed_quote_is_refused_at_its_row(save, refusal, rest):
    assert refusal(save(f'text,label\nzero,a\n"one,a\n{rest}')).startswith("FILE, row 3: a quote is")


@pytest.mark.parametrize(
    "content",
    ['text,label\nzero,a\n"one,a\ntwo,a\nis 5",a\n', 'label,text\na,zero\na,"one\na,two\na,is 5"\n'],
)
def test_rows_between_two_stray_quotes_are_noted(save, read, content):
    assert "look like rows in 1 row (row 3)" in read(save(content))[1]


def test_a_quote_closed_early_costs_no_row(save, read):
    rows, notes = read(save('text,label\n"Happy" days,a\nnext,b\n'))
    assert rows == [("Happy days", "a"), ("next", "b")]
    assert "dropped quotes" in notes


@pytest.mark.parametrize("texts", [['"open', "plain", "more"], ['"open', "plain", 'is 5"'], ['"a"', '"b" c']])
@pytest.mark.parametrize("before", [0, 1_500])
def test_a_tsv_with_no_quoting_keeps_its_quotes(save, read, texts, before):
    texts = ["some words"] * before + texts
    path = save("label\ttext\n" + "".join(f"ham\t{text}\n" for text in texts), "data.tsv")
    assert read(path) == ([(text, "ham") for text in texts], "")


def test_a_tsv_with_quoting_loses_them(save, read):
    path = save('text\tlabel\n"say ""hi""\nnow"\ta\n', "data.tsv")
    assert read(path) == ([('say "hi"\nnow', "a")], "")


@pytest.mark.parametrize(
    "content",
    [
        "text,label\nwake me, please,alarm\nplay some jazz,music\n",
        "label,text\nalarm,wake me, please\nmusic,play some jazz\n",
        "v1,v2,,\nalarm,wake me, please,\nmusic,play some jazz,,\n" + "x,y,,\n" * 20,
        "text,label,remark\nwake me, please,alarm,\nplay some jazz,music,\nup,alarm,\n",
    ],
)
def test_unquoted_commas_go_back_into_the_text(save, read, content):
    rows, notes = read(save(content))
    assert rows[:2] == ROWS
    assert notes == "joined overflow cells back into the text in 1 row (row 2)"


def test_a_cell_after_the_label_is_not_taken_for_it(save, read):
    rows, notes = read(save(CLEAN + "louder,music,check this\n"))
    assert rows[-1] == ("louder", "music")
    assert "beyond the last column" in notes


def test_a_row_whose_label_could_be_either_cell_is_refused(save, refusal):
    assert "row 4: it has 3 cells for 2 columns" in refusal(save(CLEAN + "pay 1,000,money\n"))


def test_files_joined_end_to_end(save, read):
    rows, notes = read(save(("\ufeff" + CLEAN) * 2))
    assert rows == ROWS * 2
    assert "header where it came again" in notes


def test_a_header_may_come_again_in_another_case(save, read):
    assert read(save(CLEAN + CLEAN.replace("text,label", "Text,LABEL")))[0] == ROWS * 2


def test_the_rule_of_a_markdown_table_is_not_a_row(save, read):
    rows, notes = read(save("| text | label |\n|:--|---|\n| a b | x |\n"))
    assert (rows, notes) == ([("a b", "x")], "ignored the rule of a Markdown table in 1 row (row 2)")
