"""A label with a list of its texts, and conversations."""

import json

import pytest
import yaml

from svdcnn.corpus import Corpus, Row

LISTS = {"alarm": ["wake me up", "ring at six"], "music, radio": ["play some jazz", "next song"]}
ROWS = [(text, label) for label, texts in LISTS.items() for text in texts]


def groups(name_key, texts_key, example=str, **more):
    return [{name_key: name, texts_key: [*map(example, texts)], **more} for name, texts in LISTS.items()]


def in_parts(text):
    return {"data": [{"text": text[:5]}, {"text": text[5:], "entity": "thing"}]}


SHAPES = {
    "tags and patterns": {"intents": groups("tag", "patterns", responses=["All right"])},
    "NLP.js": {"name": "speaker", "data": groups("intent", "utterances", tests=["held out"])},
    "Snips": {
        "entities": {"thing": {"data": [{"value": "jazz"}]}},
        "intents": {name: {"utterances": [*map(in_parts, texts)]} for name, texts in LISTS.items()},
    },
    "Watson": {
        "name": "speaker",
        "description": "A speaker",
        "intents": groups("intent", "examples", lambda text: {"text": text}, description="What it is for"),
        "counterexamples": [{"text": "something else"}],
    },
    "Alexa": {
        "interactionModel": {
            "languageModel": {
                "intents": [
                    {"name": "Stop", "slots": [{"name": "when", "samples": ["right now"]}]},
                    *groups("name", "samples"),
                ]
            }
        }
    },
    "Lex": {"resource": {"name": "speaker", "intents": groups("name", "sampleUtterances")}},
    "Jovo": {"invocation": "speaker", "intents": {name: {"phrases": texts} for name, texts in LISTS.items()}},
    "a list under text": groups("intent", "text"),
    "labels as keys": LISTS,
    "labels as keys inside": {"version": "1", "intents": LISTS},
    "rows": [{"text": text, "label": label} for text, label in ROWS],
    "LUIS": {
        "name": "speaker",
        "intents": [{"name": name} for name in LISTS],
        "utterances": [{"text": text, "intent": label} for text, label in ROWS],
    },
}


@pytest.mark.parametrize(("name", "write"), [("data.json", json.dumps), ("data.yaml", yaml.safe_dump)])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_tool_s_keys_give_the_same_rows(save, read, shape, name, write):
    assert read(save(write(SHAPES[shape]), name))[0] == ROWS


def test_one_intent_alone_keeps_its_label(save, read):
    assert read(save("nlu: [{intent: a, examples: [{text: x y}]}]", "nlu.yml"))[0] == [("x y", "a")]


def test_a_label_on_each_line(save, read):
    assert read(save("\n".join(map(json.dumps, groups("label", "texts"))), "data.jsonl")) == (ROWS, "")


def test_the_options_name_keys_that_are_not_known(save, read, refusal):
    path = save(json.dumps({"skills": groups("skill", "says")}), "data.json")
    assert refusal(path).endswith("--text 'says' --label 'skill'")
    assert read(path, text="says", label="skill") == (ROWS, "")


def test_snips_yaml_loses_its_markup(save):
    intent = "---\ntype: intent\nname: fly\nutterances:\n- fly to [to:city](Oslo) now\n"
    assert list(Corpus(save(intent + "---\ntype: entity\nname: city\nvalues: [Oslo]\n", "data.yaml"))) == [
        Row("fly to Oslo now", "fly", 5)
    ]


def test_lists_under_markdown_headings(save):
    content = "## intent:fly\n- fly to [Oslo](city)\n\n## synonym:Oslo\n- Christiania\n"
    content += "## stay\n\x1b[1m*\xa0book a room\n"
    assert list(Corpus(save(content, "nlu.md"))) == [
        Row("fly to Oslo", "fly", 2),
        Row("book a room", "stay", 7),
    ]


@pytest.mark.parametrize(
    "document",
    [
        {"name": "speaker", "texts": [text for text, _ in ROWS], "labels": [label for _, label in ROWS]},
        {"train": ["wake me up", "next song"], "test": ["ring at six"]},
        {"train": {"texts": ["wake me up"]}, "test": {"texts": ["ring at six"]}},
        [{"label": "alarm", "text": ["wake", "me", "up"]}],
    ],
)
def test_columns_splits_and_tokens_are_not_taken_for_labels_and_texts(save, refusal, document):
    assert "list" in refusal(save(json.dumps(document), "data.json"))


@pytest.mark.parametrize(
    "document",
    [
        {"said": [text for text, _ in ROWS], "meant": [label for _, label in ROWS]},
        {"columns": ["text", "label"], "index": [0, 1, 2, 3], "data": ROWS},
        {"name": "my set", "examples": [{"text": text, "meant": label} for text, label in ROWS]},
        {"val": ROWS[:1], "train": ROWS},
        {"labels": groups("name", "examples")[:1], "data": SHAPES["rows"]},
    ],
)
def test_rows_in_other_shapes_stay_rows(save, read, document):
    assert read(save(json.dumps(document), "data.json"))[0] == ROWS


def test_an_example_that_is_not_a_text_is_refused(save, refusal):
    content = "nlu:\n- intent: a\n  examples:\n  - note: milk\n- intent: b\n  examples: [x y]\n"
    assert "an example of 'a' that is not a text" in refusal(save(content, "nlu.yml"))


def message(role, content):
    return {"role": role, "content": content}


CHATS = {
    "OpenAI": lambda text, label: {
        "messages": [message("system", "Name it."), message("user", text), message("assistant", label)]
    },
    "parts": lambda text, label: {
        "messages": [
            message("user", [{"type": "text", "text": text}]),
            message("assistant", [{"text": label}]),
        ]
    },
    "ShareGPT": lambda text, label: {
        "conversations": [{"from": "human", "value": text}, {"from": "gpt", "value": label}]
    },
    "Gemini": lambda text, label: {
        "contents": [
            {"role": "user", "parts": [{"text": text}]},
            {"role": "model", "parts": [{"text": label}]},
        ]
    },
    "a JSON reply": lambda text, label: {
        "messages": [message("user", text), message("assistant", json.dumps({"intent": label}))]
    },
    "a label beside": lambda text, label: {
        "messages": [message("user", text), message("assistant", "Done")],
        "label": label,
    },
    "worked examples first": lambda text, label: {
        "messages": [
            message("user", "x"),
            message("assistant", "y"),
            message("user", text),
            message("assistant", label),
        ]
    },
}


@pytest.mark.parametrize("form", CHATS)
def test_a_conversation_s_reply_is_its_label(save, read, form):
    assert read(save("\n".join(json.dumps(CHATS[form](*row)) for row in ROWS), "data.jsonl"))[0] == ROWS


def test_replies_that_are_sentences_are_not_labels(save, read):
    chats = [CHATS["OpenAI"](text, f"Of course, I will {text}.") for text, _ in ROWS]
    rows, notes = read(save(json.dumps(chats), "data.json"))
    assert rows == [(text, None) for text, _ in ROWS]
    assert "the replies are sentences" in notes
