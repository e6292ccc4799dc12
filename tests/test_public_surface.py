"""What an earlier release documented or printed as JSON must keep working. Never write its list again."""

import json

import public_surface as today
import pytest

from support import FIXTURES

RELEASED = json.loads((FIXTURES / "public-v1.json").read_text("utf-8"))


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    today.write_inputs(tmp_path)
    monkeypatch.chdir(tmp_path)


def missing(released, found):
    return sorted(set(released) - set(found))


@pytest.mark.parametrize("name", RELEASED["names"])
def test_each_name_keeps_its_fields_and_methods(name):
    assert name in (*today.public_names(), *today.DOCUMENTED)
    assert not missing(RELEASED["names"][name], today.members(name))


@pytest.mark.parametrize("name", RELEASED["calls"])
def test_each_call_still_binds(name):
    released, found = RELEASED["calls"][name], today.parameters(name)
    assert found["positional"][: len(released["positional"])] == released["positional"]
    assert not missing(released["named"], found["named"])
    assert not missing(found["required"], released["required"])


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_each_command_keeps_its_flags(command):
    assert not missing(RELEASED["flags"][command], today.flags(command))


@pytest.mark.parametrize("line", RELEASED["json"])
def test_each_command_keeps_its_json_keys(line):
    assert not missing(RELEASED["json"][line], today.json_keys(line))
