"""Screening's two rates on the model-labelled lines, and its findings and speed on real text.

python -m tests.bench.screening [FOLDER ...]
"""

import sys
import time
from pathlib import Path

from mnemon_server.screening.screen import redacted
from tests.safety.secret_lines import lines

DRAWS = 20
SUFFIXES = (".py", ".md", ".jsonl")


def main():
    for name in ("credentials", "harmless"):
        drawn = [line for seed in range(DRAWS) for line, _ in lines(name, seed)]
        found = sum(redacted(line) != line for line in drawn)
        print(f"{name}: {len(drawn) // DRAWS} lines, {found / len(drawn):.1%} refused")
    for folder in sys.argv[1:]:
        paths = [p for p in Path(folder).rglob("*") if p.suffix in SUFFIXES and p.is_file()]
        texts = [path.read_text("utf-8", "replace") for path in paths]
        started = time.process_time()
        found = sum(redacted(text) != text for text in texts)
        size, seconds = sum(map(len, texts)) / 1e6, time.process_time() - started
        print(f"{folder}: {found} of {len(texts)} files, {size:.0f} MB, {size / seconds:.0f} MB/s")


if __name__ == "__main__":
    main()
