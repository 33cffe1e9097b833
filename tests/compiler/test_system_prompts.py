"""A system prompt can show the item's state."""

FILES = {"system.txt": 'Today is {{ today }}. Reply as {"a": {"b": 1}}.'}
SYSTEM = 'system from "system.txt"\n'


def test_each_item_and_level_fills_it_with_its_own_state(plan):
    made = plan(
        SYSTEM
        + """state today "Monday"
        open a { state shop "Bakery" ask "Open?" }
        open b { state today "Friday" ask "Open?" layout "Q: {{ question }}" verbatim }
        variant day on a { level sunday { state today "Sunday" } }""",
        FILES,
    )
    assert [(cell.prompt.system[9:15], cell.prompt.state) for cell in made.cells] == [
        ("Monday", (("shop", "Bakery"),)),
        ("Friday", ()),
        ("Sunday", (("shop", "Bakery"),)),
    ]
    assert made.cells[0].prompt.system == 'Today is Monday. Reply as {"a": {"b": 1}}.'


def test_an_item_without_that_state_is_told_to_add_it(checked):
    (mistake,) = checked(SYSTEM + 'open a { ask "Open?" }', FILES).diagnostics
    assert "open `a` has no such state" in mistake.message and "state today" in mistake.fix
