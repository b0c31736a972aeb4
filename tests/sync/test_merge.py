"""The laws of the one merge, and the merging of a document's lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemon_server.merge.records import PortableRecord, from_line, merge, revised
from mnemon_server.sync.resolving import merged_text

STEPS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 30)), max_size=25)


def histories(steps):
    copies = [PortableRecord("space/a")] * 3
    for own, other, choice in steps:
        if choice == 0:
            copies[own] = PortableRecord("space/a", erased=True)
        elif choice < 12:
            copies[own] = merge(copies[own], copies[other])
        elif not copies[own].erased:
            copies[own] = revised(copies[own], {"name": choice % 3}, f"author {own}")
    return copies


@given(STEPS)
def test_the_merge_is_commutative_associative_and_idempotent(steps):
    a, b, c = histories(steps)

    assert merge(a, b).line() == merge(b, a).line()
    assert merge(merge(a, b), c).line() == merge(a, merge(b, c)).line()
    assert merge(a, a) == a == merge(a, PortableRecord(a.key)) == from_line(a.line())


@given(STEPS)
def test_a_version_goes_only_when_another_follows_it_or_it_is_erased(steps):
    a, b, _ = histories(steps)
    merged = merge(a, b)

    assert merged.erased or all(name in merged.heads or name in b.past for name in a.heads)
    assert merged.erased or bool(merged.heads) == bool(a.heads or b.heads)


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        ("A b c", "a b C", "A b C"),
        ("A b c", "a B c", "A B c"),
        ("A b c", "A b C", "A b C"),
        ("a c", "a b c d", "a c d"),
        ("a X c", "a Y c", None),
        ("a c", "a B c", None),
        ("a b c x", "a b c y", None),
    ],
)
def test_edits_to_different_lines_merge(one, other, merged):
    base, one, other, merged = (t and t.replace(" ", "\n") for t in ("a b c", one, other, merged))

    assert merged_text(base, one, other) == merged_text(base, other, one) == merged
