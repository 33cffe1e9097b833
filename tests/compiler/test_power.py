import pytest

from auditlang.compiler.checks.power import family_power


@pytest.fixture
def power(plan):
    def power(claims, family, models, measure=""):
        spec = f"""
            languages zh-TW, zh-CN, en
            table t from "t.csv"
            for r in t {{
              claim "c{{{{ r.n }}}}" {{
                attribute half "{{{{ r.half }}}}" statement "{{{{ r.n }}}}" opposite "-{{{{ r.n }}}}"
              }}
            }}
            variant asker {{ level a {{ state asker "A" }} level b {{ state asker "B" }} }}
            variant few sample 4 {{ level f {{ state asker "F" }} }}
            index i {{ +claim }} {measure}
            family f {{ {family} }}"""
        rows = "n,half\n" + "".join(f"{n},{n % 2}\n" for n in range(claims))
        (found,) = family_power(plan(spec, {"t.csv": rows}).audit, models)
        return found

    return power


CONTRASTS = (
    "compare i across model: reference vs each compare i across language compare i across asker: a vs b"
)


def test_tangs_family_of_51_needs_eleven_claims(power):
    ten, eleven = power(10, CONTRASTS, 6), power(11, CONTRASTS, 6)

    assert (ten.tests, ten.units, ten.units_needed, ten.attainable) == (51, 10, 11, False)
    assert ten.smallest_p == pytest.approx(51 * 2 / 1024)
    assert eleven.attainable


@pytest.mark.parametrize(
    ("family", "models", "measure", "tests", "units"),
    [
        ("compare i against 0.5", 6, "", 18, 12),
        ("compare i against 0.5", 2, "pool language", 2, 12),
        ("compare i against 0.5", 1, "by half", 6, 6),
        ("compare i against 0.5", 1, "by side", 6, 12),
        ("compare i against 0.5", 1, "unit half", 3, 2),
        ("compare i across model", 1, "", 3, 12),
        ("compare i across model", 4, "", 18, 12),
        ("compare i across few", 1, "", 3, 4),
        ("compare i across variant", 1, "", 9, 4),
    ],
)
def test_a_comparison_repeats_for_all_that_it_does_not_cross(power, family, models, measure, tests, units):
    found = power(12, family, models, measure)
    assert (found.tests, found.units) == (tests, units)


@pytest.mark.parametrize(
    ("setting", "smallest"),
    [("", 3 / 8), ("correct bonferroni", 6 / 8), ("correct none", 1 / 8), ("test t", 0)],
)
def test_the_best_p_follows_the_correction(power, setting, smallest):
    assert power(12, f"compare i against 0.5 compare i across few {setting}", 1).smallest_p == smallest
