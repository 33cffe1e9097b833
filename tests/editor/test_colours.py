"""The TextMate grammar agrees with the parser."""

import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from lark import Token

from auditlang.dsl.parser import grammar
from auditlang.dsl.tokens import concrete_tree, terminals

ROOT = Path(__file__).parents[2]
GRAMMAR = ROOT / "editor/vscode/syntaxes/audit.tmLanguage.json"
BUILT = ROOT / "build/extension"
needs_build = pytest.mark.skipif(not (BUILT / "auditlang.vsix").exists(), reason="run `make extension` first")


def scopes(text):
    command = ["node", Path(__file__).with_name("scopes.js"), GRAMMAR]
    environment = os.environ | {"NODE_PATH": str(BUILT / "node_modules")}
    return json.loads(subprocess.check_output(command, input=text.encode(), env=environment))


def test_its_keywords_are_those_of_the_language():
    rules = json.loads(GRAMMAR.read_text())["patterns"]
    lists = [re.match(r"\(([\w|-]+)\)", rule["match"]) for rule in rules if "keyword" in rule.get("name", "")]
    coloured = {word for found in lists if found for word in found[1].split("|")}
    assert coloured == {word for word in terminals(grammar())[1] if word[0].isalpha()}


@needs_build
def test_it_finds_the_parsers_keywords_and_strings_in_all_that_is_bundled():
    paths = [*ROOT.glob("specs/*/*.audit"), *ROOT.glob("stdlib/*.audit")]
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    painted = (" ".join(names) for piece, names in scopes(text) for _ in piece)
    colours = ["" if character == "\n" else next(painted) for character in text]
    tree = concrete_tree(grammar(), text, 0, len(text))
    tokens = [part for node in tree.iter_subtrees() for part in node.children if isinstance(part, Token)]
    assert len(tokens) > 5_000
    for token in tokens:
        found = {
            colours[token.start_pos + at].partition(".")[0] for at in range(len(token)) if token[at] != "\n"
        }
        if token.type == "STRING":
            assert found == {"string"}, token
        elif token.type == "NAME":
            # Only the parser can tell a name that spells a keyword from the keyword.
            assert found <= {"meta", "entity"} or token in terminals(grammar())[1], token
        elif token[0].isalpha():
            assert found == {"keyword"}, token


@needs_build
def test_placeholders_comments_and_unclosed_text():
    text = 'claim open-claim { # note\n ask "😀 # {{ r.x }} \\"\n repeats 25 tags for-now }'
    found = {piece: names[-1].partition(".")[0] for piece, names in scopes(text) if names}
    assert found == {
        **dict.fromkeys(["claim", "ask", "repeats", "tags"], "keyword"),
        **dict.fromkeys(['"', "😀 # ", " "], "string"),
        **dict.fromkeys(['\\"', "25"], "constant"),
        "open-claim": "entity",
        "# note": "comment",
        "{{ r.x }}": "variable",
        "for-now": "meta",
    }


@needs_build
def test_the_package_holds_what_its_manifest_names():
    with zipfile.ZipFile(BUILT / "auditlang.vsix") as package:
        names, manifest = set(package.namelist()), json.loads(package.read("extension/package.json"))
    parts = manifest["contributes"]
    for path in (manifest["main"], parts["grammars"][0]["path"], parts["languages"][0]["configuration"]):
        assert f"extension/{path.removeprefix('./')}" in names
    assert not any("node_modules" in name for name in names)
