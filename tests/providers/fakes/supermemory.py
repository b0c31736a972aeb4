"""These extract nothing: a search finds chunks of the documents."""

from tests.providers.fakes.fake import MISSING, Fake, matching, page
from tests.providers.stand_in import Reply, route

_N = "/ns/([^/]+)"


class V5(Fake):
    @route("GET", "/ns")
    def namespaces(self, request):
        dates = _dates({"created_at": "2026-01-01T00:00:00Z"})
        counts = {"documentCount": 0, "memoryCount": 0, "system": dates}
        rows = [{"id": f"id-{name}", "namespace": name, **counts} for name in self.places]
        return _page("namespaces", rows, request.query)

    @route("POST", f"{_N}/document")
    def take(self, request, name):
        row = self.add(name, request.body["content"], metadata=request.body["metadata"])
        return {"id": row["id"], "status": "queued"}

    @route("POST", f"{_N}/search")
    def search(self, request, name):
        flags = {"isLatest": True, "isInference": False}
        results = [
            _chunk(row)
            | flags
            | {"system": _dates(row), "included": {"document": self._shown(row)}}
            for row in matching(self.rows(name), request.body["query"])
        ]
        return {"results": results, "searchTime": 1.0}

    @route("POST", f"{_N}/list/(memories|documents)")
    def list(self, request, name, kind):
        rows = [self._shown(row) | {"content": row["content"]} for row in self.rows(name)]
        empty = {"documents": [], "chunks": [], "memories": []}
        return empty | _page(kind, rows if kind == "documents" else [], request.query)

    @route("DELETE", f"{_N}/(memories|document)")
    def delete(self, request, name, kind):
        (wanted,) = request.body["ids"]
        done = kind == "document" and bool(self.places[name].pop(wanted, None))
        errors = [] if done else [{"id": wanted, "error": "Not found"}]
        return {"count": int(done), "errors": errors} | (
            {"matches": []} if kind == "memories" else {}
        )

    def _shown(self, row):
        system = _dates(row) | {"status": "done", "dreamingStatus": "done"}
        return {"id": row["id"], "type": "text", "metadata": row["metadata"], "system": system}


class V4(Fake):
    @route("GET", "/v3/container-tags/list")
    def tags(self, request):
        return [{"containerTag": tag} for tag in self.places]

    @route("POST", "/v3/documents")
    def take(self, request):
        tag, metadata = request.body["containerTag"], request.body["metadata"]
        row = self.add(tag, request.body["content"], metadata=metadata, containerTags=[tag])
        return {"id": row["id"], "status": "queued"}

    @route("POST", "/v4/search")
    def search(self, request):
        rows = matching(self.rows(request.body["containerTag"]), request.body["q"])
        results = [_chunk(row) | {"documents": [row | _dates(row)]} for row in rows]
        return {"results": results, "timing": 1, "total": len(rows)}

    @route("POST", "/v4/memories/list")
    def memories(self, request):
        return _page("memoryEntries", [], request.body)

    @route("POST", "/v3/documents/list")
    def documents(self, request):
        rows = [row | _dates(row) for row in self.rows(request.body["containerTags"][0])]
        return _page("memories", rows, request.body)

    @route("GET", "/v3/documents/([^/]+)")
    def get(self, request, wanted):
        return next((rows[wanted] for rows in self.places.values() if wanted in rows), MISSING)

    @route("DELETE", "/v3/documents/([^/]+)")
    def delete(self, request, wanted):
        return Reply(204) if self.remove(wanted) else MISSING


def _dates(row):
    return {"createdAt": row["created_at"], "updatedAt": row["created_at"]}


def _chunk(row):
    text = row.get("first_chunk", row["content"])
    return {"id": f"chunk-{row['id']}", "chunk": text, "metadata": {}, "similarity": 0.7}


def _page(key, rows, window):
    number = int(window.get("page", 1))
    items, pages = page(rows, number, window["limit"])
    return {
        key: items,
        "pagination": {"currentPage": number, "totalItems": len(rows), "totalPages": pages},
    }
