import pytest

from svdcnn.corpus import Corpus

BODY = (
    "spam,win a prize now\nham,see you at six\nham,on my way home\nspam,claim your cash\nham,call me back\n"
)
ROWS = [tuple(reversed(line.split(","))) for line in BODY.splitlines()]
ZHANG = '"2","Title one"," body\\nwith \\$5"\n"1","","only a body"\n'


def test_a_headerless_file_keeps_its_first_row_and_says_what_it_guessed(save, read):
    rows, notes = read(save(BODY))
    assert rows == ROWS
    assert "column 2 ('win a prize now') as the text and column 1 ('spam') as the label" in notes


def test_a_label_that_is_also_a_column_name_makes_no_header(save, read):
    rows, _ = read(save("question\thow so\nanswer\tlike this\nquestion\twhy is that\n", "data.tsv"))
    assert [label for _, label in rows] == ["question", "answer", "question"]


def test_an_id_column_is_not_the_label(save, read):
    assert read(save("".join(f"{n},{line}\n" for n, line in enumerate(BODY.splitlines(), 1))))[0] == ROWS
    assert not Corpus(save("".join(f"{n},text number {n}\n" for n in range(1, 50)))).labelled


SPARSE = {
    "tsv": ("data.tsv", "{label}\t{text}"),
    "tabs in a txt": ("data.txt", "{label}\t{text}"),
    "text first": ("data.txt", "{text}\t{label}"),
    "csv": ("data.csv", "{label},{text}"),
    "with ids": ("data.csv", "{number},{label},{text}"),
}


def sparse(row, texts, labels=("spam", "not spam") * 15):
    lines = (row.format(number=n, label=label, text=texts.get(n, "")) for n, label in enumerate(labels, 1))
    return "\n".join(lines)


@pytest.mark.parametrize(("name", "row"), SPARSE.values(), ids=SPARSE)
def test_labels_are_not_read_as_texts_where_nearly_every_text_is_empty(save, read, name, row):
    rows, notes = read(save(sparse(row, {3: "win a prize now", 8: "hello"}), name))
    assert rows == [("win a prize now", "spam"), ("hello", "not spam")]
    assert "skipped 28 rows with no text" in notes


@pytest.mark.parametrize(("name", "row"), SPARSE.values(), ids=SPARSE)
def test_labels_beside_a_column_with_no_texts_are_refused(save, refusal, name, row):
    assert "no column that is clearly the text" in refusal(save(sparse(row, {}), name))


def test_a_label_with_no_text_may_have_lost_its_tab(save, read):
    content = sparse("{label}\t{text}", {3: "win a prize now"}).replace("\t\n", "\n")
    assert read(save(content, "data.tsv"))[0] == [("win a prize now", "spam")]


@pytest.mark.parametrize(("name", "delimiter"), [("data.tsv", "\t"), ("data.csv", ",")])
def test_a_few_labels_are_not_joined_to_their_texts(save, read, name, delimiter):
    texts, labels = [f"text number {n}" for n in range(30)], ["", "spam", "ham", *[""] * 27]
    rows, _ = read(save("\n".join(map(delimiter.join, zip(texts, labels, strict=True))), name))
    assert rows == [(text, label or None) for text, label in zip(texts, labels, strict=True)]


def test_a_word_that_spilled_into_a_second_column_is_not_a_label(save, read):
    rows, _ = read(save("".join(f"text number {n},\n" for n in range(30)) + "call me, please\n"))
    assert rows[-1] == ("call me, please", None)


def test_a_first_row_that_may_be_a_header_is_asked_about(save, read, refusal):
    path = save("Art,Wortlaut\n" + BODY)
    assert "cannot tell whether 'Art', 'Wortlaut' is a header" in refusal(path)
    assert read(path, text="WORTLAUT", label="art") == (ROWS, "")
    rows, notes = read(path, text="2", label="1")
    assert rows == [("Wortlaut", "Art"), *ROWS]
    assert "as data" in notes


@pytest.mark.parametrize("header", ["Sterne,Was halten Sie von uns?", "0,1"])
def test_an_unfamiliar_header_is_known_by_what_is_below_it(save, read, header):
    rows, notes = read(save(f"{header}\n5,very good\n1,not at all good\n5,the very best\n"))
    assert rows == [("very good", "5"), ("not at all good", "1"), ("the very best", "5")]
    assert "as the header" in notes


def test_several_candidates_are_listed_and_can_be_joined(save, read, refusal):
    path = save("Class Index,Title,Description\n3,Oil up,Prices rose\n")
    assert refusal(path).endswith("--text and --label from 1 'Class Index', 2 'Title', 3 'Description'")
    assert read(path, text="title,description") == ([("Oil up Prices rose", "3")], "")


@pytest.mark.parametrize(
    ("header", "options", "cause"),
    [
        ("text,topic,sentiment", {}, "several columns that could be the label"),
        ("text,Text,label", {}, "several columns that could be the text"),
        ("text,label,x", {"text": "body"}, "no column 'body' for --text"),
        ("text,label,x", {"label": "4"}, "no column '4' for --label"),
        ("text,label,x", {"text": "1", "label": "text"}, "both text and label"),
    ],
)
def test_a_choice_that_cannot_be_made_is_refused(save, refusal, header, options, cause):
    assert cause in refusal(save(f"{header}\none,two,three\n"), **options)


@pytest.mark.parametrize("content", ["text\nhello, you\nbye\n", 'id,text\n7,"hello, you"\n9,bye\n'])
def test_a_text_column_alone_is_unlabelled(save, read, content):
    path = save(content)
    assert not Corpus(path).labelled
    assert read(path)[0] == [("hello, you", None), ("bye", None)]


def test_zhang_with_and_without_class_names(save, read):
    texts = ["Title one  body\\nwith \\$5", "only a body"]
    path = save(ZHANG)
    assert read(path) == (list(zip(texts, ["2", "1"], strict=True)), "")
    save("World\nSports\n", "classes.txt")
    assert read(path) == (list(zip(texts, ["Sports", "World"], strict=True)), "")
    assert read(save(ZHANG.replace('"2"', "2.0")))[0][0] == (texts[0], "Sports")


@pytest.mark.parametrize("number", ["0", "3"])
def test_a_class_number_with_no_name_is_refused(save, refusal, number):
    save("World\nSports\n", "classes.txt")
    assert f"row 3: the class '{number}'" in refusal(save(f'{ZHANG}"{number}","a b","c d"\n'))


@pytest.mark.parametrize("cell", ["NaN", "n/a", "inf", "#DIV/0!"])
def test_a_missing_class_number_does_not_make_the_first_row_a_header(save, read, cell):
    rows, notes = read(save(f'"{cell}","First title","its body"\n' + ZHANG * 2))
    assert (len(rows), rows[0][0]) == (5, "First title its body")
    assert "(row 1" in notes


@pytest.mark.parametrize("cell", ["2024-03-1{}", "1{}/03/2024 09:30", "4.{}", "[]"])
def test_dates_and_numbers_are_not_guessed_to_be_the_text(save, refusal, cell):
    path = save("when,label\n" + "".join(f"{cell.format(n)},a\n" for n in range(5)))
    assert "no column that is clearly the text" in refusal(path)


HEADERS = """Категория,Текст Etiqueta,Mensaje Kategorie,Nachricht CATÉGORIE,Texte Rótulo,Comentário 类别,内容
    ラベル,本文 분류,문장 Тема,Сообщение"""


@pytest.mark.parametrize("header", HEADERS.split())
def test_a_header_in_another_language(save, read, header):
    assert read(save(f"\ufeff{header}\n{BODY}")) == (ROWS, "")


def test_a_word_for_both_topic_and_subject_is_judged_by_its_column(save, read):
    rows, notes = read(save("Тема;Текст\nнет посылки;жду уже неделю\nдвойная оплата;списали два раза\n"))
    assert rows == [("жду уже неделю", None), ("списали два раза", None)]
    assert "--text Тема,Текст includes it" in notes


@pytest.mark.parametrize(("name", "option"), [("subject", "subject,body"), ("First words", "3,4")])
def test_a_second_column_of_text_is_offered(save, read, name, option):
    path = save(
        f"id,agent,{name},body,tags\n1,Ann Lee,my parcel is lost,It never came,post\n"
        "2,Bo Kim,I was charged twice,See the bill,fees\n"
    )
    rows, notes = read(path)
    assert rows[0] == ("It never came", "post")
    assert notes == f"left out column 3 {name!r}, which looks like text too; --text {option} includes it"
    rows, notes = read(path, text=option)
    assert (rows[0], notes) == (("my parcel is lost It never came", "post"), "")
    assert read(path, text="body")[1] == read(path, text_columns=["body"])[1] == ""
