from datetime import date

import pytest

from webapp.library.search import terms
from webapp.library.search.grammar import parse
from webapp.library.search.terms import QueryError, Term, quoted


def written(tree):
    if isinstance(tree, Term):
        return tree.text if tree.kind in ("words", "quoted") else f"{tree.kind}:{tree.text}"
    return f"{tree.operator}({', '.join(map(written, tree.parts))})"


@pytest.mark.parametrize(
    ("query", "tree"),
    [
        ("Ann and Bob but not Cleo in 2019", "and(Ann, Bob, not(Cleo), date:2019)"),
        ("Ann with Bob", "and(Ann, Bob)"),
        ("Ann with Bob or Cleo", "and(Ann, or(Bob, Cleo))"),
        ("Ann with Bob or Cleo with Dan", "or(and(Ann, Bob), and(Cleo, Dan))"),
        ("Ann without Bob and Cleo", "and(Ann, not(or(Bob, Cleo)))"),
        ("Ann without Bob but with Cleo", "and(Ann, not(Bob), Cleo)"),
        ("neither Ann nor Bob", "not(or(Ann, Bob))"),
        ("Ann or Bob in 2018 or 2019", "and(or(Ann, Bob), or(date:2018, date:2019))"),
        ("Ann in 2018 or Bob in 2019", "or(and(Ann, date:2018), and(Bob, date:2019))"),
        ("Ann or Bob 2019", "or(Ann, and(Bob, date:2019))"),
        ("Ann not in 2019", "and(Ann, not(date:2019))"),
        ("Ann, Bob, and Cleo together", "and(Ann, Bob, Cleo)"),
        ("photos of Ann Lee taken before June 2019", "and(Ann Lee, before:June 2019)"),
        ("Ann alone between 2001 and May 2003", "only(Ann, date:2001..May 2003)"),
        ("Ann June 21, 2019", "and(Ann, date:June 21, 2019)"),
        ("Ann in December", "and(Ann, month:December)"),
        ("Ann in Summer camp", "and(Ann, folder:Summer camp)"),
        ("videos of Ann aged 3 to 5", "and(is:video, Ann, age:3..5)"),
        ("since:June 2019 added:today is:favourite", "and(since:June 2019, added:today, is:favourite)"),
        ("Andrea Withers Inge Marco", "Andrea Withers Inge Marco"),
    ],
)
def test_queries_are_read_as_english_reads_them(query, tree):
    assert written(parse(query)) == tree


def test_a_name_wins_over_a_month_or_an_operator():
    is_name = {"June", "Ann May", "Tom and Jerry", "not"}.__contains__
    assert written(parse("June 2019", is_name)) == "and(June, date:2019)"
    assert written(parse("June in June 2019", is_name)) == "and(June, date:June 2019)"
    assert written(parse("Ann May 2019 not Tom and Jerry", is_name)) == "and(Ann May, date:2019, not(Tom and Jerry))"
    assert [quoted(name) for name in ("June", "Ann", "Ann Photo")] == ['"June"', "Ann", '"Ann Photo"']


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("feb 2020", "2020-02-01", "2020-02-29"),
        ("21st of June 2019", "2019-06-21", "2019-06-21"),
        ("Sept. 3 2019", "2019-09-03", "2019-09-03"),
        ("the 90s", "1990-01-01", "1999-12-31"),
        ("the eighties", "1980-01-01", "1989-12-31"),
        ("06/2019", "2019-06-01", "2019-06-30"),
        ("1.2.2024", "2024-02-01", "2024-02-01"),
        ("1970s", "1970-01-01", "1979-12-31"),
        ("2019-2021", "2019-01-01", "2021-12-31"),
        ("from June 2019 to 2020-03", "2019-06-01", "2020-03-31"),
        ("added:today", str(date.today()), str(date.today())),
    ],
)
def test_periods(query, first, last):
    assert tuple(map(str, terms.days(parse(query)))) == (first, last)


@pytest.mark.parametrize(("query", "reason"), [("01/02/2024", "year first"), ("31 June 2019", "no such date")])
def test_a_date_that_is_ambiguous_or_impossible_is_refused(query, reason):
    with pytest.raises(QueryError, match=reason):
        terms.days(parse(query))


def test_the_limit_counts_terms_and_not_operators():
    assert len(parse(" and not ".join(["(Ann)"] * 50)).parts) == 50
    with pytest.raises(QueryError, match="at most 50"):
        parse(" or ".join(["Ann"] * 51))
