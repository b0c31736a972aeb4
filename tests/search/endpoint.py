"""An embedding service on loopback that speaks both Ollama's protocol and OpenAI's."""

import json
import random
import re
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SYNONYMS = {"automobile": "car", "physician": "doctor"}


def vector_of(model, text):
    """A random direction for each word, on a large part that all texts share, as in real models."""
    words = [SYNONYMS.get(word, word) for word in re.findall(r"\w{3,}", text.lower())]
    chances = [random.Random(f"{model} {word}") for word in words]
    return [8 + sum(chance.gauss() for chance in chances) for _ in range(256)]


class Endpoint(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.embedded = Counter()
        self.requests = []
        self.failing = False
        self.batch_limit = 1_000
        self.open = threading.Event()
        """While it is clear, a request stalls."""
        self.open.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"]))
        self.server.open.wait()
        if self.server.failing:
            return self.send_error(503)
        if len(asked["input"]) > self.server.batch_limit:
            self.send_response(400)
            self.end_headers()
            refusal = f"batch size is invalid for {self.headers['Authorization']}"
            self.wfile.write(json.dumps({"error": {"message": refusal}}).encode())
            return None
        self.server.embedded.update(asked["input"])
        vectors = [vector_of(asked["model"], text) for text in asked["input"]]
        items = [{"index": index, "embedding": each} for index, each in enumerate(vectors)]
        reply = {"embeddings": vectors} if self.path == "/api/embed" else {"data": items[::-1]}
        with suppress(ConnectionError):  # the server under test has given up
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())
        return None

    def log_message(self, *_):
        pass
