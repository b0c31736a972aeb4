"""Makes a request in a process that gets SIGKILL just before its n-th step that changes the disk.

The process is a fork of one that has done the imports, since those cost far more than a write.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

_CHANGES = ("os.rename", "os.link", "os.remove", "os.mkdir", "os.rmdir")


@contextmanager
def victims():
    """Gives `dies(step, settings, workspace, requests)`: False if the last one has no such step."""
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as forker:

        def dies(*request):
            print(json.dumps(request), file=forker.stdin, flush=True)
            code = int(forker.stdout.readline())
            assert code in (0, -signal.SIGKILL)
            return code != 0

        yield dies


def _die_before(step):
    def count():
        nonlocal step
        if threading.current_thread() is threading.main_thread() and (step := step - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_event(event, arguments):
        if event in _CHANGES or (event == "open" and arguments[2] & os.O_APPEND):
            count()

    def on_statement(sql):
        if sql.startswith(("COMMIT", "VACUUM", "PRAGMA wal_checkpoint")):
            count()

    def connect(*arguments, connect=sqlite3.connect, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(on_statement)
        return db

    sqlite3.connect = connect
    sys.addaudithook(on_event)


def _import_everything():
    from mnemon_protocol.base import Model

    def build(model):
        model.model_rebuild(raise_errors=False)
        for each in model.__subclasses__():
            build(each)

    for part in (
        "host",
        "tiers",
        "projects",
        "sources",
        "packs",
        "workers",
        "search",
        "providers.native",
    ):
        package = importlib.import_module(f"mnemon_server.{part}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    build(Model)
    gc.disable()


def main():
    from mnemon_server.host.host import Host

    _import_everything()
    for line in sys.stdin:
        step, settings, workspace, (*earlier, last) = json.loads(line)
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        host = Host("victim", options=settings, workspace=Path(workspace))
        for request in earlier:
            host.call_json(*request)
        _die_before(step)
        host.call_json(*last)
        os._exit(0)  # with nothing closed: what was acknowledged must be on disk already


if __name__ == "__main__":
    main()
