"""The entry point of `mnemon-server`."""

import gc
import os
import sys

# LSP clients add these by themselves. The process id comes again in `initialize`.
_SERVER_FLAGS = ("--stdio", "--clientProcessId=")
_OPEN_FILES = 10_240  # the most that macOS is sure to grant


def main() -> None:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # The C locale with Python's UTF-8 mode off can spell no other argument or path.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Imports make objects by the hundred thousand and no garbage: collecting then is wasted time.
    gc.set_threshold(50_000)
    if sys.argv[1:2] in (["hook"], ["recall"]):  # these end before garbage could matter
        gc.disable()
    # Else pydantic reads every installed package's metadata, to let them watch what we validate.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if sys.platform == "win32":  # it would look for `git` in the workspace first
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    _allow_open_files()
    if sys.argv[1:2] == ["hook"] and {"-h", "--help"}.isdisjoint(sys.argv):
        from mnemon_server.agents import hook

        hook.main(sys.argv[2:])
    from mnemon_server.storage import heap

    heap.share_between_threads()
    completing = "_MNEMON_SERVER_COMPLETE" in os.environ  # a shell asks so, with no arguments
    if not completing and all(argument.startswith(_SERVER_FLAGS) for argument in sys.argv[1:]):
        from mnemon_server.rpc.process import serve_stdio

        serve_stdio()
    else:
        from mnemon_server.cli.registry import run

        run()


def _allow_open_files() -> None:
    """A space in use holds seven, and macOS starts a process with room for 256."""
    if sys.platform != "win32":
        import resource

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < _OPEN_FILES:
            wanted = ceiling if 0 <= ceiling < _OPEN_FILES else _OPEN_FILES
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))


if __name__ == "__main__":
    main()
