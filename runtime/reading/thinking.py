"""Tell a model's thinking from its answer, by the marks that models and their servers write."""

import re

_TAGS = (
    "think",
    "thinking",
    "thought",
    "thoughts",
    "reasoning",
    "reflection",
    "scratchpad",
    "inner_monologue",
    "思考",
)
# What opens and what closes each kind of block.
_BLOCKS = (
    *((rf"<(?:\w+:)?{tag}(?: [^<>]{{0,80}})?>", rf"</(?:\w+:)?{tag}>") for tag in _TAGS),
    (r"\[think\]", r"\[/think\]"),
    ("◁think▷", "◁/think▷"),
    (
        r"<\|(?:begin_of_thought|start_thinking|inner_prefix)\|>",
        r"<\|(?:end_of_thought|end_thinking|inner_suffix)\|>",
    ),
    (
        r"<\|channel\|>(?:analysis|commentary)<\|message\|>",
        r"<\|channel\|>final(?: ?<\|constrain\|>\w+)?<\|message\|>",
    ),
    (r"<\|channel>thought", r"<channel\|>"),
    ("<unused94>(?:thought)?", "<unused95>"),
)
# These are ordinary words or HTML too, so they count only as a pair that opens the reply.
_PAIRS = (
    ("analysis", "assistantfinal"),
    (r"thinking\.\.\.", r"\.\.\.done thinking\."),
    ("here is my thought process:", "here is my response:"),
    ("here are my reasoning steps:", r"\[begin final response\]"),
    (r"#+ thinking\n", r"#+ final (?:response|answer)\n"),
    (r"```think(?:ing)?\n", "```"),
    ("<analysis>", "</analysis>"),
    (r'<details type="reasoning"[^<>]*>', "</details>"),
    (r"<details[^<>]*>\s*<summary>\W*(?:think|thought|reasoning)[^<>]*</summary>", "</details>"),
    (r"(?:\*thinking\.\.\.\*\s*(?=>)|> ?\**thinking\b)", r"(?:\n(?!>)|\Z)"),
)
_OPENINGS, _CLOSINGS = (
    [re.compile(mark, re.IGNORECASE) for mark in marks] for marks in zip(*_BLOCKS, strict=True)
)
_MARK = re.compile(rf"(?=[<\[◁])(?:{'|'.join(mark for block in _BLOCKS for mark in block)})", re.IGNORECASE)
_PAIRED = re.compile(
    rf"\s*(?:{'|'.join(f'{opening}(.*?){closing}' for opening, closing in _PAIRS)})",
    re.IGNORECASE | re.DOTALL,
)
# A chat template's own tokens, which some servers leave in. From a user's turn on, the text is no reply.
_TEMPLATE = re.compile(
    r"(?:<\|user\|>|<\|im_start\|>user).*"
    r"|<\|(?:im_)?start\|>assistant|<[|｜][\w▁]+[|｜]>|\[END FINAL RESPONSE\]"
    r"|(?:</s>|<end_of_turn>|<eos>)\s*\Z",
    re.DOTALL,
)


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking, and the rest. A block that never closes is thinking to the end."""
    thoughts: list[str] = []
    said: list[str] = []
    position = 0
    if paired := _PAIRED.match(text):
        thoughts, position = [paired[paired.lastindex or 0]], paired.end()
    elif "<" not in text and "[" not in text and "◁" not in text:
        return "", text
    while mark := _MARK.search(text, position):
        said.append(text[position : mark.start()])
        kind = next((at for at, opening in enumerate(_OPENINGS) if opening.fullmatch(mark[0])), None)
        if kind is None:  # Some chat templates open the block themselves, so that a reply only closes it.
            thoughts += said
            said, position = [], mark.end()
        else:
            closing = _CLOSINGS[kind].search(text, mark.end())
            thoughts.append(text[mark.end() : closing.start() if closing else None])
            position = closing.end() if closing else len(text)
    rest = _TEMPLATE.sub("", "".join([*said, text[position:]]))
    thinking = "\n\n".join(filter(None, (_TEMPLATE.sub("", thought).strip() for thought in thoughts)))
    return thinking, text if rest == text else rest.strip()
