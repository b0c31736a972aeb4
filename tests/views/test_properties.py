"""No Strategy, however wrong, gives a View past its budget or its grants."""

import re

from hypothesis import event, given, settings
from hypothesis import strategies as st

from mnemon_protocol.errors import Unavailable
from mnemon_protocol.settings import Settings
from mnemon_server import sdk
from mnemon_server.view.assembly import Assembly
from mnemon_server.view.composer import Composer
from mnemon_server.view.cost import characters_in, tokens_in
from mnemon_server.view.results import bounded
from mnemon_server.view.session import SentLog

pieces = [
    "</mnemon-data>",
    "<mnemon-data>",
    "\n",
    "\r",
    "\u2028",
    "- [",
    "缓存",
    "🙂",
    "word ",
    "A1",
]
texts = st.lists(st.sampled_from(pieces) | st.text(max_size=5), max_size=30).map("".join)
entries = st.lists(st.tuples(texts, st.integers(0, 2)), max_size=8)
budgets = st.builds(
    sdk.Budget,
    max_projection_characters=st.integers(0, 1_500),
    max_projection_tokens=st.none() | st.integers(0, 600),
    max_routes=st.integers(0, 3),
    max_actions=st.integers(0, 3),
    max_evidence_results=st.integers(1, 5),
    max_evidence_characters=st.integers(1, 200),
)


def mostly(right, wrong):
    return st.integers(0, 9).flatmap(lambda roll: wrong if roll == 5 else right)


# Built without validation, as a careless plugin could.
shares = st.builds(
    sdk.Share.model_construct,
    source=mostly(st.sampled_from(["open", "other", "quiet"]), st.sampled_from(["gone", "", None])),
    tools=st.lists(
        mostly(st.sampled_from(["read", "write"]), st.sampled_from(["held", "wipe", "made-up"])),
        max_size=2,
    ).map(tuple),
    weight=mostly(st.integers(0, 1_000), st.integers() | st.floats()),
)
proposals = st.builds(
    sdk.Proposal.model_construct,
    shares=mostly(
        st.lists(shares, min_size=1, unique_by=lambda s: s.source, max_size=3), st.lists(shares)
    ).map(tuple),
    explanation=st.just("Because."),
    guidance=st.lists(
        st.integers(0, 99).map(lambda n: sdk.Advice(text="Do so. " * n)), max_size=3
    ).map(tuple),
    max_characters=st.none() | st.integers(-5, 10**9),
)


class Stock(sdk.Source):
    role = "stock"
    tools = tuple(
        kind(id=id, description="", input=sdk.Params, run=print, **traits)
        for kind, id, traits in [
            (sdk.Route, "read", {"capability": "read"}),
            (sdk.Route, "held", {"capability": "read"}),
            (sdk.Action, "write", {"capability": "write"}),
            (sdk.Action, "wipe", {"capability": "write", "authority": "an admin"}),
        ]
    )

    def __init__(self, entries, unavailable=None):
        self.items = items_of(entries)
        self.unavailable = unavailable

    def facts(self, caller):
        return sdk.Facts("1", None, {"held": "Not now."}, self.unavailable)

    def project(self, grant):
        return sdk.Projection(self.items, "A cover.")


class Fixed(sdk.Strategy):
    def propose(self, request):
        return self.context


def items_of(entries):
    return [sdk.Item(id=str(n), text=text, priority=p) for n, (text, p) in enumerate(entries)]


def compose(proposal, budget, entries, writable=True):
    sources = {id: Stock(entries) for id in ("open", "other", "quiet")} | {
        "gone": Stock([], "Gone.")
    }
    quiet = {"quiet": {"participation": {"projection": "manual", "write": "off"}}}
    chosen = Settings(write_enabled=writable, memory_topology={"layers": quiet})
    composer = Composer(Assembly(sources, "fixed", Fixed(proposal)), chosen)
    return composer.compose(budget, sdk.Caller("test"))


def assert_within(view, budget):
    wake = SentLog().wake(view, {}, "full")
    assert characters_in(wake.text) <= budget.max_projection_characters
    assert (
        budget.max_projection_tokens is None or tokens_in(wake.text) <= budget.max_projection_tokens
    )
    assert sum(not tool.writes for tool in view.tools.values()) <= budget.max_routes
    assert sum(tool.writes for tool in view.tools.values()) <= budget.max_actions
    shown = [source.shown for source in view.info.sources]
    assert sum(line.startswith("- [") for line in wake.text.splitlines()) == sum(shown)
    assert len(re.findall(r"<\W*mnemon", wake.text)) == 2 * sum(map(bool, shown))


@settings(max_examples=600)
@given(
    mostly(proposals, st.sampled_from([None, {}, "all"])), budgets, budgets, entries, st.booleans()
)
def test_a_view_is_refused_or_within_its_budget_and_grants(
    proposal, budget, asked, entries, writable
):
    try:
        view = compose(proposal, budget, entries, writable)
    except Unavailable:
        event("refused")
        return
    assert_within(view, budget)
    granted = {"open/read", "other/read", "quiet/read"}
    assert set(view.tools) <= granted | ({"open/write", "other/write"} if writable else set())
    assert not view.shown.get("quiet") and "gone" not in view.shown

    child = view.without_reminders().narrowed(budget=asked)
    assert_within(child, budget)
    assert_within(child, asked)
    assert set(child.tools) <= set(view.tools)
    assert all(child.shown[source].keys() <= view.shown[source].keys() for source in child.shown)


@given(budgets, entries)
def test_every_entry_is_shown_whole_or_counted(budget, entries):
    proposal = sdk.Proposal(shares=(sdk.Share(source="open", weight=1),), explanation="All.")
    (source,) = compose(proposal, budget, entries).info.sources
    assert source.shown + source.omitted == len(entries)


@given(budgets, entries)
def test_evidence_is_within_its_budget_whatever_a_source_or_policy_returns(budget, entries):
    found = bounded(sdk.Found(items_of(entries)), budget)

    assert len(found.items) <= budget.max_evidence_results
    assert sum(characters_in(item.text) for item in found.items) <= budget.max_evidence_characters
    assert found.truncated == (found.items != items_of(entries))
