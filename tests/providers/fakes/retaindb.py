from tests.providers.fakes.fake import Fake, matching
from tests.providers.stand_in import Reply, route


class _RetainDB(Fake):
    @route("GET", "/v1/projects")
    def projects(self, request):
        return {"projects": [{"id": f"id-{n}", "name": n, "slug": n} for n in self.places]}

    @route("GET", "/v1/memories")
    def list(self, request):
        return {"memories": self.rows(request.query["project"])[-int(request.query["limit"]) :]}

    def found(self, request):
        assert request.body["include_pending"] is False
        visible = (None, request.body.get("user_id"))
        rows = [row for row in self.rows(request.body["project"]) if row.get("user_id") in visible]
        return matching(rows, request.body["query"])

    def keep(self, request):
        assert 0 <= request.body["importance"] <= 1
        return self.add(
            request.body["project"],
            request.body["content"],
            type=request.body["memory_type"],
            user_id=request.body["user_id"],
        )


class Server(_RetainDB):
    """As for a tenant that may not write synchronously."""

    @route("POST", "/v1/memory/search")
    def search(self, request):
        return {"results": [{"memory": row, "similarity": 0.7} for row in self.found(request)]}

    @route("POST", "/v1/memory")
    def remember(self, request):
        if request.body["write_mode"] == "sync":
            return Reply(403, {"error": "write_mode=sync is restricted"})
        self.keep(request)
        return Reply(202, {"success": True, "mode": "async", "job_id": "job-1"})

    @route("DELETE", "/v1/memory/([^/]+)")
    def delete(self, request, memory_id):
        done = {"success": True, "memory_id": memory_id}
        return done if self.remove(memory_id) else Reply(404, {"error": "Memory not found"})


class Local(_RetainDB):
    @route("POST", "/v1/memory/search")
    def search(self, request):
        return {"results": [row | {"score": 3.2, "memory": row} for row in self.found(request)]}

    @route("POST", "/v1/memory")
    def remember(self, request):
        row = self.keep(request) if " " in request.body["content"] else {"id": "skip_1"}
        return {"id": row["id"], "stored": True, "memory": row}

    @route("DELETE", "/v1/memory/([^/]+)")
    def delete(self, request, memory_id):
        return {"deleted": memory_id if self.remove(memory_id) else None}
