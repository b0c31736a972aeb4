"""Whatever a service puts in a row, it can be shown, and paging meets it exactly once."""

from hypothesis import given
from hypothesis import strategies as st

from mnemon_protocol.memories import Memory, MemoryFilter
from mnemon_server.providers.foreign import page_of, record
from mnemon_server.sources.spaces.records.to_protocol import presented
from mnemon_server.storage.checkout import Checkout

TEXT = st.text(st.characters(exclude_categories=()), max_size=5)
VALUE = st.none() | st.integers() | st.floats() | TEXT | st.lists(TEXT | st.none(), max_size=2)
DATE = VALUE | st.datetimes().map(str) | st.just("0001-01-01T00:00:00+09:00")
LABELS = VALUE | st.dictionaries(
    st.sampled_from(["category", "importance", "tags", "entities"]), VALUE
)


@given(st.lists(st.tuples(VALUE, DATE, LABELS), max_size=8), st.integers(1, 3))
def test_any_rows_are_listed_once_each(rows, size):
    records = list(filter(None, (record(f"id-{n}", *row) for n, row in enumerate(rows))))
    listed, before = [], None
    while page := page_of(records, MemoryFilter(), "current", before, size).records:
        listed += page
        before = page[-1].created_at, page[-1].arrival
    assert sorted(each.id for each in listed) == [each.id for each in records]
    assert all(
        presented(Memory, each, "space", Checkout(None)).model_dump_json() for each in listed
    )
