"""An entry that changed on the other machine must not stay beside its old self."""

import pytest

from tests.runtime.entries import add, contents, entry_of


@pytest.fixture
def there(start, tmp_path):
    return start(dataDir=str(tmp_path / "there"))


def carry(source, target, folder, format="zstd"):
    pack = source.call("pack.export", path=str(folder), format=format)["path"]
    return target.call("pack.import", path=pack)


def reword(server, old, new):
    server.call("runtime.replace", target="memory", oldText=old, content=new)


@pytest.mark.parametrize("format", ["zstd", "zip"])
def test_a_later_wording_or_pin_takes_the_place_of_ours(server, there, tmp_path, format):
    for text in ("Use npm", "Sign releases"):
        add(there, text)
    carry(there, server, tmp_path, format)
    add(server, "Only here")
    before = server.call("runtime.list")
    reword(there, "Use npm", "Use yarn")
    reword(there, "Use yarn", "Use pnpm")
    there.call("runtime.pin", target="memory", oldText="Sign")

    merged = carry(there, server, tmp_path, format)

    assert contents(server) == ["Use pnpm", "Sign releases", "Only here"]
    assert entry_of(server, "Sign releases")["pinned"]
    assert "operationId" not in carry(there, server, tmp_path, format)
    server.call("history.undo", operationId=merged["operationId"])
    assert server.call("runtime.list") == before


def test_an_entry_that_only_shares_a_date_or_was_reworded_here_too_stays(server, there, tmp_path):
    add(there, "Use npm")
    carry(there, server, tmp_path)
    reword(server, "Use npm", "Use bun")
    reword(there, "Use npm", "Use pnpm")
    add(server, "Ours of that day", createdAt="2026-01-01")
    add(there, "Theirs of that day", createdAt="2026-01-01")
    there.call("runtime.pin", target="memory", oldText="Theirs")

    carry(there, server, tmp_path)

    assert {*contents(server)} == {"Use bun", "Use pnpm", "Ours of that day", "Theirs of that day"}
