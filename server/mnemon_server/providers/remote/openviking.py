"""OpenViking: a memory is a Markdown file in a user's `viking://` folder, and its id is its URI."""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field

from mnemon_protocol.base import Params
from mnemon_protocol.errors import DomainError, InvalidSettings, NotFound, OutcomeUnknown, Rejected
from mnemon_protocol.memories import RememberParams, Stored
from mnemon_server.contracts.provider import About, Match, Namespace, Record, Search, no_such_memory
from mnemon_server.contracts.store import Environment
from mnemon_server.providers.foreign import candidates, record
from mnemon_server.providers.remote.http import segment
from mnemon_server.providers.remote.labels import LocalLabels
from mnemon_server.providers.remote.listing import at_most_listed, paged, rows
from mnemon_server.providers.remote.service import RemoteService, RemoteSpace
from mnemon_server.providers.remote.settings import DEFAULT_AGENT, NO_KEY, ApiKey, Endpoint

_API = "/api/v1"
_OWN_ROOT = "viking://user/memories"
_USER = r"[A-Za-z0-9_.-]*[A-Za-z0-9_-][A-Za-z0-9_.-]*(@[A-Za-z0-9_.-]*)?"
_STEP = re.compile(r"(?![. ])[^%?#\\\x00-\x1f\x7f]+(?<! )")
_NAME = re.compile(r"(?P<date>\d{14})-.*_(?P<category>[a-z]+)-[0-9a-f-]{36}\.md")
_FOLDERS = {
    "preference": "preferences",
    "insight": "experiences",
    "context": "events",
    "fact": "entities",
}
_PAGE = 500

_Identity = Annotated[str, Field(pattern=f"^({_USER})?$", max_length=200)]


class Config(Params):
    endpoint: Endpoint = "http://127.0.0.1:1933"
    api_key: ApiKey = NO_KEY
    account: _Identity = Field(default="", title="Account", description="If there are several.")


class Connection(Params):
    target_uri: str = Field(
        default=_OWN_ROOT, title="Memory folder", pattern=f"^viking://user/({_USER}/)?memories/?$"
    )
    user: _Identity = Field(default="", title="User", description="By default the key's own.")
    actor_peer_id: _Identity = Field(default=DEFAULT_AGENT, title="Actor peer")


class VikingFolder(RemoteSpace):
    """Implements `ExactRemembering`."""

    def __init__(self, service: "OpenViking", space_id: str, connection: Connection) -> None:
        super().__init__(service.http, space_id)
        self._service, self._connection = service, connection
        self._texts: dict[tuple[str, str], str] = {}

    @cached_property
    def _user(self) -> str:
        named = self._connection.target_uri.rstrip("/").split("/")[3:-1]
        return named[0] if named else self._connection.user or self._service.own_user()

    @cached_property
    def _root(self) -> str:
        return _root_of(self._user)

    @cached_property
    def _headers(self) -> dict[str, str]:
        actor = {"X-OpenViking-Actor-Peer": self._connection.actor_peer_id}
        return actor | self._service.identity(self._connection.user or self._user)

    def _search(self, query: str, limit: int, search: Search) -> list[Match]:
        """Search without scores, since unrelated text scores 0.5 in OpenViking's local index."""
        with suppress(NotFound):  # the first write creates the folder
            texts = self._find(query, limit) if search.mode == "smart" else self._grep(query, limit)
            return candidates((self._record(uri, text), None) for uri, text in texts.items())[
                :limit
            ]
        return []

    def _find(self, query: str, limit: int) -> dict[str, str | None]:
        # Ask for more, since OpenViking's own summaries of folders count towards the limit.
        request = {"query": query, "target_uri": self._root, "limit": limit + 10}
        request |= {"context_type": ["memory"], "read_content": True}
        with self._read("POST", "/search/find", json=request) as found:
            hits = [h for h in rows(found["result"]["memories"], "uri") if self._holds(h["uri"])]
        return {hit["uri"]: hit.get("content") or self._text(hit["uri"]) for hit in hits}

    def _grep(self, query: str, limit: int) -> dict[str, str | None]:
        pattern = re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", query.strip().splitlines()[0])
        request = {"uri": self._root, "pattern": pattern, "case_insensitive": True}
        with self._read("POST", "/search/grep", json=request | {"node_limit": 256}) as found:
            uris = dict.fromkeys(hit["uri"] for hit in rows(found["result"]["matches"], "uri"))
        return {uri: self._text(uri) for uri in list(filter(self._holds, uris))[:limit]}

    def _records(self) -> Iterator[Record]:
        """A listing holds no text, so each file is read, and again only when it has changed."""

        def fetch(page: int) -> tuple[list[Any], bool]:
            query = {"uri": self._root, "recursive": "true", "output": "original"}
            window = {"node_limit": _PAGE, "offset": (page - 1) * _PAGE}
            with self._read("GET", "/fs/ls", params=query | window) as found:
                return rows(found["result"], "uri"), bool(found.get("has_more"))

        with suppress(NotFound):
            for row in paged(fetch):
                if self._holds(uri := row["uri"]) and not row.get("isDir"):
                    key = uri, f"{row.get('modTime')} {row.get('size')}"
                    self._texts[key] = self._texts.get(key) or self._text(uri) or ""
                    yield from filter(
                        None, [self._record(uri, self._texts[key], row.get("modTime"))]
                    )

    def remember_exactly(self, items: Sequence[RememberParams]) -> Iterator[Stored]:
        return map(self._remember, items)

    def _remember(self, params: RememberParams) -> Stored:
        content = params.content.strip()
        if "MEMORY_FIELDS" in content and "<!--" in content:
            raise Rejected("OpenViking would take the MEMORY_FIELDS comment out of this text.")
        uri = f"{self._root}/{_file_name(content, params.category)}"
        request = {"uri": uri, "content": content, "mode": "create", "wait": True}
        with self.http.write(
            "POST", f"{_API}/content/write", json=request, headers=self._headers
        ) as made:
            is_indexed = made["result"]["vector_status"] == "complete"
        is_proven = False
        with suppress(DomainError):
            is_proven = is_indexed and self._text(uri) == content
        if not is_proven:
            raise OutcomeUnknown(
                f"OpenViking took {uri}, but did not index it or give it back.", id=uri
            )
        tags = ["source=mnemon", f"category={params.category}", f"importance={params.importance}"]
        with suppress(DomainError):  # only OpenViking's own tools use the tags
            request = {"uri": uri, "tags": tags, "mode": "replace"}
            self.http.send("POST", f"{_API}/content/set_tags", json=request, headers=self._headers)
        self._service.labels.save(uri, params)
        return self._receipt(uri, "stored")

    def forget(self, memory_id: str) -> None:
        """Check that the file exists first, since OpenViking would report success anyway."""
        if not self._holds(memory_id) or self._text(memory_id) is None:
            raise no_such_memory(memory_id)
        query = {"uri": memory_id, "recursive": "false"}
        self.http.send("DELETE", f"{_API}/fs", params=query, headers=self._headers)
        self._service.labels.drop(memory_id)

    def _record(self, uri: str, text: object, date: object = None) -> Record | None:
        found = _record(uri, text, date)
        return found and self._service.labels.on(found, found.id)

    def _holds(self, uri: str) -> bool:
        steps = uri.removeprefix(f"{self._root}/").split("/")
        is_inside = uri.startswith(f"{self._root}/") and all(map(_STEP.fullmatch, steps))
        return is_inside and uri.endswith(".md")

    def _text(self, uri: str) -> str | None:
        with suppress(NotFound), self._read("GET", "/content/read", params={"uri": uri}) as found:
            return str(found["result"].strip())
        return None

    def _read(self, method: str, path: str, **request: Any) -> AbstractContextManager[Any]:
        return self.http.read(method, _API + path, headers=self._headers, **request)


class OpenViking(RemoteService):
    about = About(
        "OpenViking", "Markdown memories in a context database.", VikingFolder, Config, Connection
    )

    def __init__(self, environment: Environment, config: Config) -> None:
        super().__init__(environment, config)
        self._named_account = config.account
        self.labels = LocalLabels(environment.root, "openviking")

    def open(self, space_id: str, connection: Mapping[str, object]) -> VikingFolder:
        return VikingFolder(self, space_id, Connection.model_validate(connection))

    def namespaces(self) -> list[Namespace]:
        """One namespace for each user in trusted mode. Otherwise a key reaches only its own."""
        users = self._users() if self._is_trusted else [self.own_user()]
        if not self._is_trusted:
            self.open("", {}).probe()  # a root key would get this far, but reaches no memories
        account = self._account if self._is_trusted else self._named_account or "default"
        return [
            Namespace(f"{account}:{user}", user, "", {"targetUri": _root_of(user), "user": user})
            for user in users
            if re.fullmatch(_USER, user)
        ]

    def identity(self, user: str) -> dict[str, str]:
        """The headers that name the user in trusted mode. In other modes the key does that."""
        named = self._is_trusted
        return {"X-OpenViking-Account": self._account, "X-OpenViking-User": user} if named else {}

    def own_user(self) -> str:
        if self._is_trusted:
            raise InvalidSettings("OpenViking runs in trusted mode, so the space needs a `user`.")
        with self.http.read("GET", f"{_API}/system/status") as status:
            return str(status["result"]["user"])

    @cached_property
    def _is_trusted(self) -> bool:
        with self.http.read("GET", "/health") as health:
            return bool(health["auth_mode"] == "trusted")

    @cached_property
    def _account(self) -> str:
        if self._named_account:
            return self._named_account
        with self.http.read("GET", f"{_API}/admin/accounts") as found:
            accounts = [row["account_id"] for row in rows(found["result"], "account_id")]
        if len(accounts) != 1:
            raise InvalidSettings(f"Set `account` to one of: {', '.join(accounts)[:500]}.")
        return str(accounts[0])

    def _users(self) -> list[str]:
        def fetch(page: int) -> tuple[list[Any], bool]:
            path = f"{_API}/admin/accounts/{segment(self._account)}/users"
            query = {"limit": _PAGE, "page": page, "include_credentials": "false"}
            with self.http.read("GET", path, params=query) as found:
                users = [row["user_id"] for row in rows(found["result"], "user_id")]
            return users, len(users) == _PAGE

        return at_most_listed(paged(fetch))


def _root_of(user: str) -> str:
    return f"viking://user/{user}/memories"


def _file_name(content: str, category: str) -> str:
    """A new name in dsh-mnemon's style. The UUID matters, since `create` overwrites."""
    folder = _FOLDERS.get("insight" if category == "decision" else category, "entities")
    slug = re.sub(r"[\W_]+", "-", content.splitlines()[0].lower()).strip("-")[:44] or "memory"
    return f"{folder}/{datetime.now(UTC):%Y%m%d%H%M%S}-{slug}_{category}-{uuid.uuid4()}.md"


def _record(uri: str, text: object, date: object = None) -> Record | None:
    *folders, name = uri.split("/")
    category = next((each for each, folder in _FOLDERS.items() if folder in folders[5:]), None)
    if ours := _NAME.fullmatch(name):
        category, date = ours["category"], f"{ours['date'][:8]}T{ours['date'][8:]}"
    return record(uri, text, date, {"category": category})
