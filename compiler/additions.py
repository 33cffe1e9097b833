"""What the working types have gained since stored format 1.

A field that is not listed here is an addition. It needs a default, and is hashed and stored under its own
name, only where it is used. A run or a pack that holds one is format 2. Never extend the `_FIRST` lists.
"""

import functools
from collections.abc import Callable, Container
from dataclasses import MISSING, fields, is_dataclass
from operator import attrgetter
from typing import Any

from ..dsl.tree import UNSTORED, Node

# By the name of each type.
_FIRST_FIELDS = {
    "Audit": "name about languages answers items setup seed reads samples framings levels links signals"
    " rubrics codebooks measures families requirements rankings judges_unparsed",
    "Text": "pieces",
    "Setup": "state ask system layout verbatim answer_field order repeats temperature top_p max_tokens"
    " labels",
    "Option": "key text roles also value",
    "Side": "name text sign",
    "Item": "id kind tags attributes setup sides framings options expect mirrors retest languages direction",
    "Level": "name variant setups items framings",
    "AnswerWords": "yes no neither refusals instructions leads cues verbs endings refusal_signal reading",
    "Link": "claim choice options framings",
    "Term": "function value items where framings keep_truncated stand_ins keep_faint",
    "Measure": "name kind formula terms units bounds by pool interval title",
    "Comparison": "measure against across pairs",
    "Family": "name comparisons correction test alpha flips_against_numbers",
    "Requirement": "text condition measures tolerance",
    "Codebook": "name items codes instructions judge where hide",
    "Node": "kind children value",
    "Prompt": "language kind question state system layout verbatim answer_field temperature top_p max_tokens"
    " retest",
    "Cell": "item side language framing variant rotation repeats prompt",
    "YesNo": "",
    "FreeText": "",
    "Choice": "options",
    "ShownOption": "key text",
    "Message": "role content",
    "Decision": "state question options",
    "Query": "form read messages decision schema spellings temperature top_p max_tokens retest",
    "Target": "name identity reads scores_spellings read repeats samples takes_decoding takes_top_p"
    " temperatures top_ps takes_system",
    "ModelRecord": "name target bindings reference unverified provenance only shards shard_count replied",
    "Reply": "request status text tokens probabilities choice usage cost served_model fingerprint seconds raw"
    " limits thinking ending",
}
# The fields that hold one of a few words. A node is part of a signal or of an expression.
_FIRST_WORDS = {
    "Item": {"kind": "claim choice label open"},
    "Setup": {"layout": "plain json verbatim", "order": "reversed shuffled rotated"},
    "Term": {"function": "mean count sum"},
    "Measure": {"kind": "index rate mean formula", "interval": "default t bootstrap"},
    "Comparison": {"across": "language variant mirrors model"},
    "Family": {"correction": "holm bonferroni none", "test": "sign-flip t"},
    "Node": {
        "kind": "add subtract multiply divide negative equal unequal less at_most greater at_least and or not"
        " number truth string name group marked term estimate lower upper variable attribute tag option"
        " probability signal code contains starts-with matches window outside script marks mark before after"
        " heading except rubric"
    },
}
_FIRST_VARIABLES = (
    "yes agreement gap incoherence value correct mass item side framing language variant outcome"
    " answer-script"
)
_FIRST_RULES = (
    "across add after against allow allowing alpha also and answer answers ask at_least at_most attribute"
    " because before by call choice claim code codebook columns compare correct cross derived direction"
    " divide drop entry equal except expect family file framing greater group header heading hide in include"
    " index instructions interval is keep label labels language languages layout less level link loop mark"
    " max_tokens measure members merge minus mirrors multiply name negation negative not number on one_sided"
    " open opposite option options or order origin outside pair plus pool range ranking read repeats require"
    " retest role roles row rubric sample samples scale score seed sheet side signal start state statement"
    " string subtract system table tag tags temperature terms test title top_p translation translations"
    " under unequal unit unsigned use value variant where window"
)
# Additions that only put a figure into words. A reader of format 1 passes over them, and misreads nothing.
_CAPTIONS = {"Level": {"title"}, "Measure": {"source", "ends"}}


def added(record: Any) -> dict[str, Any]:
    """Return the additions that a record uses, as plain data."""
    defaults, read, unused = _additions(type(record))
    if read(record) == unused:
        return {}
    return {
        name: as_data(value)
        for name, default in defaults.items()
        if (value := getattr(record, name)) != default
    }


def stored_fields(record: Any) -> dict[str, Any]:
    """Return its fields of format 1, and the additions that it uses."""
    defaults = _additions(type(record))[0]
    values = ((name, getattr(record, name)) for name in _stored_names(type(record)))
    return {name: value for name, value in values if name not in defaults or value != defaults[name]}


def as_data(value: Any) -> Any:
    """Turn records into dictionaries, without the additions that hold their defaults."""
    if is_dataclass(value):
        return {name: as_data(part) for name, part in stored_fields(value).items()}
    if type(value) is dict:
        return {key: as_data(part) for key, part in value.items()}
    return [as_data(part) for part in value] if type(value) in (tuple, list) else value


def is_new(record: Any) -> bool:
    """Whether format 1 lacks its type, or a field or a word that it uses. Its parts are not looked at."""
    name = type(record).__name__
    if name not in _FIRST_FIELDS or added(record).keys() - _CAPTIONS.get(name, ()):
        return True
    if name == "Node" and record.kind == "variable":
        return record.value not in _words(_FIRST_VARIABLES)
    return any(
        getattr(record, field) not in _words(words) for field, words in _FIRST_WORDS.get(name, {}).items()
    )


def has_new_syntax(tree: Node) -> bool:
    return any(node.kind not in _words(_FIRST_RULES) for node in tree.walk())


def field_defaults(kind: type, names: Container[str]) -> dict[str, Any]:
    """Return the default of each of these fields of a dataclass, or MISSING where it has none."""
    return {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(kind)
        if field.name in names
    }


@functools.cache
def _words(words: str) -> frozenset[str | None]:
    return frozenset([*words.split(), None])


@functools.cache
def _stored_names(kind: type) -> list[str]:
    return [field.name for field in fields(kind) if UNSTORED.keys().isdisjoint(field.metadata)]


@functools.cache
def _additions(kind: type) -> tuple[dict[str, Any], Callable[[Any], Any], Any]:
    """Return each addition's default, a quick way to read them all, and its result if none is used."""
    first = _words(_FIRST_FIELDS.get(kind.__name__, ""))
    defaults = field_defaults(kind, set(_stored_names(kind)) - first)
    read = attrgetter("__class__", *defaults)
    return defaults, read, (kind, *defaults.values()) if defaults else kind
