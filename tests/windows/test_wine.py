"""Opt-in: other tests, run by a Windows CPython under Wine. It is set up in the folder named.

MNEMON_TEST_WINE=~/.cache/mnemon-test-wine uv run pytest -n0 -s tests/windows

MNEMON_TEST_WINE_ARGS replaces the arguments of the inner pytest: `tests` is the whole suite.
"""

import os
import shlex
from pathlib import Path

import pytest

from tests.windows.wine import Wine

FOLDER = os.environ.get("MNEMON_TEST_WINE")
SUBSET = """
agents/test_channel.py::test_a_port_serves_only_this_user_and_only_our_server_gets_an_event
agents/test_channel.py::test_a_served_hook_imports_next_to_nothing_and_adds_what_a_lone_one_would
agents/test_channel.py::test_tools_follow_the_session_into_a_worktree_but_not_its_subagent
agents/test_hook.py::test_a_session_gets_the_wake_once_and_then_only_what_is_new
agents/test_mcp.py::test_an_agent_remembers_recalls_and_forgets_on_a_new_root
cli/test_commands.py::test_a_memory_is_stored_found_corrected_and_forgotten
cli/test_commands.py::test_commands_alone_find_by_meaning_with_no_server_to_embed_for_them
documents/test_writing.py::test_writes_from_several_processes_are_all_kept
projects/test_layers.py::test_plain_folders_keep_apart_under_any_spelling_of_their_paths
rpc/test_life_cycle.py
search/test_models.py::test_a_killed_or_damaged_build_is_made_again_once_among_several_processes
sharing/test_checkpoints.py
"""


@pytest.mark.skipif(not FOLDER, reason="MNEMON_TEST_WINE names no folder to set Wine up in")
@pytest.mark.timeout(0)  # each inner test has its own
def test_the_windows_code_paths_pass():
    chosen = shlex.split(os.environ.get("MNEMON_TEST_WINE_ARGS", ""))
    arguments = chosen or [f"tests/{test}" for test in SUBSET.split()]

    with Wine(Path(FOLDER).resolve()).started() as wine:
        assert wine.python("-c", "import sys; sys.exit(sys.platform != 'win32')") == 0
        assert (
            wine.python("-m", "pytest", "-vn0", "--tb=short", "-p", "no:cacheprovider", *arguments)
            == 0
        )
