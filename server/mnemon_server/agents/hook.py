"""`mnemon-server hook HOST` as a process. Whatever happens, it ends in seconds and exits with 0.

An agent waits for it at every prompt and every file that it touches, and nearly all of its time
would go on imports. So it first offers the event to a running MCP server, and until then imports
nothing that Python has not loaded already, not even click or `threading`.
"""

import _thread
import os
import sys
import time

from mnemon_server.agents import channel
from mnemon_server.host.ending import exit_at_once


def main(arguments: list[str]) -> None:
    """It never returns."""
    began = time.monotonic()
    _thread.start_new_thread(_give_up_at_the_deadline, ())
    try:
        host, options = _parse(arguments)
        sent = sys.stdin.buffer.read()
        output = channel.hand_over(host, options, sent, began)
        if output is None:
            _work_alone(host, options, sent, began)
        else:
            _print(output)
    except Exception as error:
        _give_up(str(error))
    exit_at_once(0)


def _parse(arguments: list[str]) -> tuple[str, dict[str, object]]:
    hosts: list[str] = []
    options: dict[str, object] = {}
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--read-only":
            options["writeEnabled"] = False
        elif name == "--data-dir" and (folder := value if equals else next(words, "")):
            options["dataDir"] = os.path.abspath(os.path.expanduser(folder))  # noqa: PTH100, PTH111
        else:
            hosts.append(word)
    if len(hosts) != 1:
        raise ValueError("Usage: mnemon-server hook HOST [--data-dir DIR] [--read-only]")
    return hosts[0], options


def _work_alone(host_name: str, options: dict[str, object], sent: bytes, began: float) -> None:
    from mnemon_server.agents.events import output_for, parse_event

    event = parse_event(host_name, sent, os.curdir, os.environ)
    if event is None:
        return

    from mnemon_server.agents.context import context_for
    from mnemon_server.host.catch_up import close_and_catch_up
    from mnemon_server.host.host import Host

    host = Host(host_name, options=options, workspace=event.folder)
    try:
        _print(output_for(event, context_for(event, host, began)))
    finally:
        close_and_catch_up(host)


def _print(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()


def _give_up_at_the_deadline() -> None:
    time.sleep(channel.DEADLINE_SECONDS)
    _give_up("It took too long.")


def _give_up(reason: str) -> None:
    """Report the reason and exit with 0, since to an agent 2 means "block this prompt"."""
    try:
        printable = "".join(each if each.isprintable() else " " for each in reason)
        print(f"mnemon-server hook gave up. {printable}", file=sys.stderr, flush=True)
    finally:
        exit_at_once(0)
