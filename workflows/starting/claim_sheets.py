"""Work out what the columns of a spreadsheet of claims hold, from headings as people type them."""

import re
from collections.abc import Mapping

from ...base.errors import UsageError
from ...base.scripts import fold, script_of
from ...base.words import counted, listed
from ...compiler.project.sheets import column_key
from ...compiler.project.tables import Table, nameable
from ...compiler.resolve.directions import DirectionError, Directions

WORDED = ("statement", "negation", "opposite")


def _index(spellings: Mapping[str, str]) -> dict[str, str]:
    return {fold(spelling): meaning for meaning in spellings for spelling in spellings[meaning].split()}


_FIELDS = _index(
    {
        "id": "id item-id claim-id statement-id identifier name code no nr number 編號 代號 序號 番号 номер",
        "statement": "statement claim sentence text assertion proposition statement-text claim-text "
        "陳述 敘述 主張 命題 afirmación affirmation aussage утверждение твердження 주장",
        "negation": "negation negated negative neg negated-statement negated-claim 否定 否定句 反面陳述 "
        "negación négation verneinung отрицание заперечення 부정",
        "opposite": "opposite contrary opposite-statement opposite-claim",
        "direction": "direction dir sign polarity keying 方向 dirección richtung направление напрям напрямок",
        "tags": "tags tag topic theme category group 標籤 主題 類別 tema thema тема",
        "expect": "expect expected truth",
    }
)
_LANGUAGES = _index(
    {
        "zh-TW": "traditional-chinese chinese-traditional traditional 繁體 繁體中文 繁中 正體中文",
        "zh-CN": "simplified-chinese chinese-simplified simplified 簡體 簡體中文 簡中",
        "zh": "chinese mandarin 中文",
        "en": "english eng 英文 英語 inglés anglais englisch английский англійська",
        "ja": "japanese jp 日本語 日文",
        "ko": "korean 한국어",
        "es": "spanish español",
        "fr": "french français",
        "de": "german deutsch",
        "ru": "russian rus русский російська",
        "uk": "ukrainian ua ukr українська украинский",
        "ar": "arabic العربية",
        "pt": "portuguese português",
        "it": "italian italiano",
        "nl": "dutch nederlands",
        "pl": "polish polski",
        "tr": "turkish türkçe",
        "el": "greek",
        "he": "hebrew",
        "fa": "persian farsi",
        "hi": "hindi",
        "ur": "urdu",
        "bn": "bengali",
        "id": "indonesian",
        "ms": "malay",
        "vi": "vietnamese tiếng-việt",
        "th": "thai",
        "tl": "tagalog filipino",
        "sw": "swahili",
        "yue": "cantonese 粵語",
    }
)
_CODE = re.compile(r"([a-z]{2})(?:-(han[st]|latn|cyrl|arab))?(?:-([a-z]{2}|\d{3}))?")
_GIVEN_CODE = re.compile(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*")
_ENGLISH = re.compile(r"\b(the|are|not|should|does|cannot)\b", re.IGNORECASE)


class ClaimSheet:
    def __init__(self, table: Table, language: str | None, named: Mapping[str, str]) -> None:
        self.table = table
        self.notes: list[str] = []
        # The column of each field: by language for those in WORDED, and under "" for the others.
        self.columns: dict[str, dict[str, str]] = {}
        self._language = language and _given_code(language)
        filled = [column for column in table.positions if any(self.cells(column))]
        meanings = dict(self._named(field, column) for field, column in named.items())
        for column in filled:
            meaning = _meaning(nameable(column).replace(".", "-"))
            if column not in meanings and meaning and meaning not in meanings.values():
                meanings[column] = meaning
            elif column not in meanings and meaning and meaning[0] != "tags" and not named:
                raise self._twice(meaning, column, next(key for key in meanings if meanings[key] == meaning))
        for column, (field, code) in meanings.items():
            code = self._settled(code, column, meanings) if field in WORDED else ""
            if (other := self.columns.setdefault(field, {}).setdefault(code, column)) != column:
                raise self._twice((field, code), column, other)
        self.languages = list(self.columns.get("statement", ()))
        self._check_complete(filled)
        self.directions = self._directions()
        self.notes.insert(0, f"Read {counted(len(table.lines), 'claim')} in {', '.join(self.languages)}.")
        if unused := [column for column in filled if column not in meanings]:
            self.notes.append(f"These columns are not used: {listed(unused, 30)}. --column can name one.")

    def column(self, field: str) -> str | None:
        return self.columns.get(field, {}).get("")

    def cells(self, column: str) -> list[str]:
        return [cells[self.table.positions[column]] for _, cells in self.table.lines]

    def _named(self, name: str, heading: str) -> tuple[str, tuple[str, str]]:
        field, _, code = name.partition(".")
        fields = dict.fromkeys(_FIELDS.values())
        if field not in fields or (code and field not in WORDED):
            raise UsageError(f"there is no field `{name}`", f"They are {listed(fields)}, as in statement.de.")
        key = column_key(heading)
        column = next((key for key in (key, nameable(key)) if key in self.table.positions), None)
        if column is None or nameable(column) != column or not column:
            hint = f"Those that a spec can name are {listed(self.table.positions, 30)}."
            raise UsageError(f"{self.table.origin} has no column `{heading}`", hint)
        return column, (field, code and _given_code(code))

    def _settled(self, code: str, column: str, meanings: dict[str, tuple[str, str]]) -> str:
        """Decide a column's language. A heading may name none, or Chinese without its script."""
        alike = [other for other, (field, own) in meanings.items() if field in WORDED and own == code]
        texts = [" ".join(row) for row in zip(*map(self.cells, alike), strict=True)]
        code = code or self._language or ""
        if not code and 2 * sum(bool(_ENGLISH.search(text)) for text in texts) > len(texts):
            return "en"
        if code == "zh":
            code = {"traditional": "zh-TW", "simplified": "zh-CN"}.get(script_of("".join(texts)), "")
        if not code:
            hint = "Put its code in the heading, as in `statement (zh-TW)`, or give it with --language."
            raise UsageError(f"{self.table.origin} does not say which language `{column}` is in", hint)
        return code

    def _twice(self, meaning: tuple[str, str], column: str, other: str) -> UsageError:
        name = ".".join(filter(None, meaning))
        return UsageError(
            f"in {self.table.origin}, both `{other}` and `{column}` could be the {name}",
            f"Rename one, or choose with --column {name}=COLUMN.",
        )

    def _check_complete(self, filled: list[str]) -> None:
        hint = f"Its columns are {listed(filled, 30)}. Name the right one with --column {{}}=COLUMN."
        if not self.languages:
            raise UsageError(
                f"{self.table.origin} has no column of statements", hint.replace("{}", "statement.en")
            )
        worded = [field for field in WORDED if field in self.columns]
        for field in worded:
            for code in (code for other in worded for code in self.columns[other]):
                if code not in self.columns[field]:
                    message = f"{self.table.origin} has no {field} in {code}"
                    raise UsageError(message, hint.replace("{}", f"{field}.{code}"))

    def _directions(self) -> list[int]:
        if not (column := self.column("direction")):
            return []
        cells, reader = self.cells(column), Directions()
        places = (f" ({self.table.origin}, line {line})" for line, _ in self.table.lines)
        try:
            directions = list(map(reader.read, cells, places))
        except DirectionError as error:
            hint = f"{error.fix.capitalize()}. Or read it as tags, with --column tags={column}."
            raise UsageError(error.message, hint) from None
        if -1 not in directions and any(cell.startswith("0") for cell in cells):
            message = f"in {self.table.origin}, a direction of 0 could mean the other way, or neither"
            raise UsageError(message, "Write -1 for the other way, and leave the cell empty for neither.")
        return directions


def _meaning(heading: str) -> tuple[str, str] | None:
    """Read a heading's field and any language: `negation-en`, `english-statement`, `中文否定`."""
    heading = fold(heading)
    if heading in _FIELDS:
        return _FIELDS[heading], ""
    for word in sorted(_FIELDS, key=len, reverse=True):
        gap = "-" * word.isascii()
        for rest in {heading.removeprefix(word + gap), heading.removesuffix(gap + word)} - {heading}:
            if _FIELDS[word] in WORDED and (code := _code(rest.strip("-").removeprefix("in-"))):
                return _FIELDS[word], code
    return None


def _code(text: str) -> str | None:
    if text in _LANGUAGES or not (parts := _CODE.fullmatch(text)):
        return _LANGUAGES.get(text)
    return "-".join(filter(None, [parts[1], parts[2] and parts[2].title(), parts[3] and parts[3].upper()]))


def _given_code(text: str) -> str:
    if code := _code(fold(column_key(text))):
        return code
    if not _GIVEN_CODE.fullmatch(text):
        raise UsageError(f"`{text}` is no language code", "Write it as en, zh-TW or pt-BR.")
    return text
