"""A root that has been lived in. Everything in it grows with `size`, its number of memories."""

import random
import shutil
from itertools import count, islice

from tests.bench import corpus
from tests.bench.documents import wait_for_vectors
from tests.bench.speed import fill
from tests.harness import Server

CATEGORIES = ("preference", "decision", "fact", "insight", "context")
FILES = [f"module{number}.py" for number in range(50)]
_SENTENCES_A_PARAGRAPH = 6


class PatientServer(Server):
    """With no deadline, since large work on a busy machine takes minutes."""

    def call(self, method, /, **params):
        return self.send(method, **params).result()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()


class Inputs:
    """Seeded, and never the same text or query twice."""

    def __init__(self, data, seed):
        self.chance = random.Random(seed)
        self._texts = corpus.texts(data, 5_000)
        self._queries = corpus.queries(data, 10_000)
        self.chance.shuffle(self._queries)
        self._seed, self._numbers = seed, count()

    def name(self):
        return f"{self._seed}{next(self._numbers)}"

    def query(self):
        return self._queries.pop()

    def text(self):
        return f"{self.chance.choice(self._texts)[:200]} ({self.name()})"

    def paragraph(self):
        return " ".join(self.text() for _ in range(_SENTENCES_A_PARAGRAPH))

    def memory(self):
        pick = self.chance.randrange
        return {
            "content": self.text(),
            "category": self.chance.choice(CATEGORIES),
            "tags": [f"tag{pick(20)}"],
            "createdAt": f"202{pick(3, 7)}-0{pick(1, 10)}-1{pick(10)}",
        }

    def cited(self):
        return {"sourcePaths": [self.chance.choice(FILES)]}

    def document(self):
        sections = (f"## {self.text()[:30]}\n\n{self.paragraph()}" for _ in range(3))
        return {"title": f"{self.text()[:40]} {self.name()}", "content": "\n\n".join(sections)}


def prepared(data, work, size, with_vectors):
    """The root, and its workspace. It starts from the root that `tests.bench.speed` fills."""
    root, workspace, plain = work / f"sweep-{size}", work / "sweep-workspace", work / str(size)
    if not (done := work / f"sweep-{size}.filled").exists():
        workspace.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            (workspace / name).write_text(f"# {name}\n")
        if not plain.exists():
            fill(plain, corpus.texts(data, size, trivia=False), with_vectors)
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(plain, root)
        with PatientServer({"dataDir": str(root)}, workspace) as server:
            _stock(server, Inputs(data, "old"), size)
            _live(server, Inputs(data, "lived"), size // 200)
            server.call("documents.search", query="load the index")
            wait_for_vectors(server)
        done.touch()
    return root, workspace


def _stock(server, inputs, size):
    cited = [inputs.memory() | inputs.cited() for _ in range(size // 100)]
    server.call("memories.import", items=[inputs.memory() for _ in range(size // 50)] + cited)
    documents = (inputs.document() | inputs.cited() for _ in range(size // 50))
    while page := list(islice(documents, 200)):
        server.call("documents.import", items=page)
    for _ in range(size // 5_000):
        space = server.call("spaces.create", name=inputs.name(), active=False)["id"]
        server.call("memories.import", spaceId=space, items=[inputs.memory() for _ in range(20)])


def _live(server, inputs, turns):
    """Each turn leaves six operations in history. Runtime fills up, and overflows."""
    document = server.call("documents.create", **inputs.document())
    for number in range(turns):
        turn = {"sessionId": f"session{number // 20}", "turnId": str(number)}
        server.call("view.compile", **turn)
        old, gone = (server.call("remember", content=inputs.text())["id"] for _ in range(2))
        correction = {"content": inputs.text(), "supersedes": old}
        server.call("view.call", **turn, tool="mnemon_remember", input=correction)
        server.call("forget", id=gone)
        server.call("runtime.add", target="memory", content=inputs.text())
        if number % 10 == 0:
            document = server.call("documents.create", **inputs.document())
        change = {"id": document["id"], "revision": document["revision"]}
        document = server.call("documents.update", **change, description=inputs.text())
        server.call("turn.end", **turn)
