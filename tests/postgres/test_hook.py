import os
import signal

from tests.harness import prompt_hook, save_settings
from tests.spaces.asking import create, remember


def test_a_frozen_server_costs_a_prompt_only_its_own_evidence(founder, cluster, root, workspace):
    remember(founder, "Otters swim at dawn", spaceId=create(founder, "Local"))
    save_settings()
    pid = int((cluster.folder / "data/postmaster.pid").read_text().split()[0])
    os.kill(pid, signal.SIGSTOP)
    try:
        assert "Otters swim at dawn" in prompt_hook(root, workspace, "When do otters swim?")
    finally:
        os.kill(pid, signal.SIGCONT)
