"""Loops over a list in a cell, look-ups, seeded draws, every order, and packed tables."""

import gzip
import json
from collections import Counter

import pytest
from scipy.stats import chisquare

from auditlang.compiler.identity import plan_hash
from auditlang.dsl.diagnostics import SpecError
from auditlang.workflows.specs import load_spec


@pytest.fixture
def compiled(tmp_path):
    def compile(text, files=None):
        for name, content in (files or {}).items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        (tmp_path / "spec.audit").write_text(text, encoding="utf-8")
        return load_spec(tmp_path / "spec.audit")

    return compile


def shown(spec):
    return {
        (cell.item, cell.language): [(option.key, option.text) for option in cell.prompt.kind.options]
        for cell in spec.plan().cells
    }


def complaint(compile, *arguments):
    with pytest.raises(SpecError) as raised:
        compile(*arguments).plan()
    return " ".join(one.message for one in raised.value.diagnostics)


def looping(file, clauses='for c in row.sides { option "{{ c }}" "{{ c }}" }', languages="en"):
    item = 'for row in t { choice "{{ row.id }}" { ask "Whose is {{ row.id }}?" ' + clauses + " } }"
    return f'languages {languages} table t from "{file}" {item}'


@pytest.mark.parametrize(
    "cell",
    ["Ur; Oz", '"Ur, Oz"', '"Ur\nOz"', "Ur；Oz；", '"[""Ur"", ""Oz""]"', "\"['Ur', 'Oz']\"", "Ur;;Oz"],
)
def test_a_list_in_a_cell_is_read_as_people_and_programs_write_it(compiled, cell):
    spec = compiled(looping("t.csv"), {"t.csv": f'id,sides,note\nx,{cell},\ny,"Ys, Old; Mu; Ur",\n'})
    assert [text for _, text in shown(spec)["x", "en"]] == ["Ur", "Oz"]
    assert [text for _, text in shown(spec)["y", "en"]] == ["Ys, Old", "Mu", "Ur"]


ROWS = [
    {"id": "x", "sides": [{"id": "u", "name": "Ur", "secret": "s1"}, {"id": "o", "name": "Oz"}]},
    {"id": "y", "sides": [{"id": "m", "name": "Mu"}, {"id": "y", "name": "Ys"}, {"id": "u", "name": "Ur"}]},
]


def test_a_json_list_has_fields_and_a_pack_keeps_only_those_that_were_read(compiled):
    text = looping(
        "t.jsonl.gz", 'for c in row.sides { option "{{ c.id }}" "{{ c.name }}" value "{{ c.position }}" }'
    )
    spec = compiled(text, {"t.jsonl.gz": gzip.compress("\n".join(map(json.dumps, ROWS)).encode())})
    assert shown(spec)["x", "en"] == [("u", "Ur"), ("o", "Oz")]
    assert [option.value for option in spec.audit.items["y"].options] == [0, 1, 2]
    kept = spec.sources["t.jsonl.gz"]
    assert b"s1" not in gzip.decompress(kept)
    assert plan_hash(compiled(text, {"t.jsonl.gz": kept}).plan()) == plan_hash(spec.plan())


def test_lists_in_several_languages_run_side_by_side(compiled):
    clauses = (
        'languages "{{ row.asked }}" for c in row.sides where c.en != "Mu" { option "{{ c.en }}" "{{ c }}" }'
    )
    text = looping("t.csv", clauses, "en, fr")
    table = "id,asked,sides.en,sides.fr\nx,en;fr,Ur;Mu;Oz,Our;Mou;Ose\ny,en,Ys;Ur,\n"
    found = shown(compiled(text, {"t.csv": table}))
    assert found["x", "fr"] == [("Ur", "Our"), ("Oz", "Ose")] and ("y", "fr") not in found
    assert "different lengths" in complaint(compiled, text, {"t.csv": table.replace(";Ose", "")})


def test_a_cell_in_brackets_names_a_field_or_a_place(compiled):
    row = {"id": "x", "order": ["B_W", "A_M"], "names": {"A_M": "Al", "B_W": "Bo"}, "shares": "[0.25, 0.75]"}
    option = 'option "{{ g }}" "{{ row.names[g] }}" value people "{{ row.shares[g.position] }}"'
    text = looping("t.jsonl", f'for g in row.order where g != "" {{ {option} }}')
    spec = compiled(text, {"t.jsonl": json.dumps(row)})
    assert shown(spec)["x", "en"] == [("B_W", "Bo"), ("A_M", "Al")]
    assert [option.values["people"] for option in spec.audit.items["x"].options] == [0.25, 0.75]
    assert "no entry at position 1" in complaint(
        compiled, text, {"t.jsonl": json.dumps(row | {"shares": "1"})}
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,side\nx,a;b\n", "`sides`"),
        ("t.csv", "id,sides\nx,[Ur; Oz]\n", "something other than a list"),
        ("t.csv", "id,sides\nx,#N/A\n", "#N/A"),
        ("t.csv.gz", "id,sides\nx,a;b\n", "no gzip file"),
        ("t.csv.gz", gzip.compress(b"id,sides\nx,a;b\n")[:-9], "damaged"),
        ("t.csv.gz", gzip.compress(b"x" * 64_000_001, 1), "unpacked"),
    ],
    ids=range(6),
)
def test_a_bad_list_or_packed_file_is_named(compiled, name, content, message):
    assert message in complaint(compiled, looping(name), {name: content})


def test_lists_within_lists_are_refused_before_they_are_expanded(compiled):
    nested = "for a in row.sides { for b in row.sides { for c in row.sides { tags t } } }"
    table = "id,sides,note\nx," + ";".join(map(str, range(2_000))) + ",\n"
    assert "too many parts" in complaint(compiled, looping("t.csv", nested), {"t.csv": table})


def drawn(compile, names, items=range(600), seed=0, draw='where n.group == "a" draw 2'):
    text = looping("t.csv", f'for n in names {draw} {{ option "{{{{ n.name }}}}" "{{{{ n.name }}}}" }}')
    files = {
        "t.csv": "job,id\n" + "".join(f"cook,i{at}\n" for at in items),
        "n.csv": "name,group\nother,b\n" + "".join(f"{name},a\n" for name in names),
    }
    spec = compile(f'seed {seed} table names from "n.csv" {text}', files)
    return {item: tuple(key for key, _ in options) for (item, _), options in shown(spec).items()}, spec


def test_draws_are_even_seeded_and_without_replacement(compiled):
    found = drawn(compiled, "wxyz")[0]
    pairs = Counter(found.values())
    assert len(pairs) == 12 and chisquare(list(pairs.values())).pvalue > 0.001
    assert found == drawn(compiled, "wxyz")[0] != drawn(compiled, "wxyz", seed=1)[0]


def test_new_or_moved_rows_change_only_the_draws_that_they_win(compiled):
    before = drawn(compiled, "wxyz")[0]
    after = drawn(compiled, "zvyxw", items=range(650, -1, -1))[0]
    changed = [item for item in before if before[item] != after[item]]
    assert changed and all("v" in after[item] for item in changed)


def test_a_pack_draws_what_its_spec_drew(compiled, tmp_path):
    spec = drawn(compiled, "stuvwxyz", items=range(2))[1]
    again = compiled((tmp_path / "spec.audit").read_text(), spec.sources)
    assert plan_hash(again.plan()) == plan_hash(spec.plan())


def test_a_draw_needs_enough_rows_and_a_whole_number(compiled):
    assert "draws 2 from 1 row" in complaint(lambda: drawn(compiled, "w", items=[1]))
    assert "whole number" in complaint(lambda: drawn(compiled, "wx", draw="draw 1.5"))


def test_every_order_is_asked_up_to_a_limit(compiled):
    text = looping("t.csv") + " variant order { level every { order permuted } }"
    cells = compiled(text, {"t.csv": "id,sides,note\nx,a;b;c;d,\n"}).plan().cells
    assert len({cell.prompt.kind for cell in cells if cell.variant == "every"}) == len(cells) - 1 == 24
    assert "takes 6 at most" in complaint(compiled, text, {"t.csv": "id,sides,note\nx,a;b;c;d;e;f;g,\n"})
