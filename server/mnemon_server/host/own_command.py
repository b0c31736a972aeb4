"""How a person's terminal runs this very installation, on the root and workspace in use."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from mnemon_protocol.page import CommandLine
from mnemon_server.host.shell import command_line, with_variables
from mnemon_server.storage.root import CONFIG_VARIABLE, DATA_DIR_VARIABLE

_NAME = "mnemon-server"


def own_command(workspace: Path | None, options: object) -> CommandLine:
    """`options` are the client's own settings."""
    # Another terminal may lack these variables, and would then reach another root.
    named = {name: os.environ.get(name, "") for name in (DATA_DIR_VARIABLE, CONFIG_VARIABLE)}
    variables = {name: str(Path(v).expanduser().absolute()) for name, v in named.items() if v}
    words = [*root_options(options), *(["--workspace", str(workspace)] if workspace else [])]
    return CommandLine(
        before=with_variables(variables, command_line(_program())),
        after=command_line(words) if words else "",
    )


def root_options(options: object) -> list[str]:
    data_dir = options.get("dataDir") if isinstance(options, dict) else None
    return ["--data-dir", str(data_dir)] if data_dir else []


def _program() -> list[str]:
    """The command that runs us.

    It is the bare name only if that is linked onto PATH, since `uv run` puts our folder there for
    just one run.
    """
    own = shutil.which(_NAME, path=sysconfig.get_path("scripts"))
    if own is None:
        return [sys.executable, "-P", "-m", "mnemon_server"]
    found = shutil.which(_NAME)
    is_linked = found is not None and found != own and Path(found).samefile(own)
    return [_NAME if is_linked else own]
