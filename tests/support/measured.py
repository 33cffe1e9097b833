"""Small specs and respondents whose figures can be worked out by hand."""


def claims(*names, tags="pro"):
    return "\n".join(
        f'claim {name} {{ tags {tags} statement "{name} is so." negation "{name} is not so." }}'
        for name in names
    )


LABELS = """
languages en
table rows { columns n, form  row "1", "x"  row "2", "x"  row "3", "x"  row "4", "y" }
for r in rows {
  label "l{{ r.n }}" {
    attribute form "{{ r.form }}"
    ask "Which for {{ r.n }}?"
    option good "Good"  option bad "Bad" is wrong  option worse "Worse" is wrong
  }
}
"""


def saying(table, otherwise=0.5):
    """Looks up the most specific of `item side framing variant` that the table has."""

    def respond(cell, item):
        names = {cell.item, cell.side, cell.framing, cell.variant, cell.language}
        keys = [key for key in table if names.issuperset(key.split())]
        return table[max(keys, key=lambda key: len(key.split()))] if keys else otherwise

    return respond
