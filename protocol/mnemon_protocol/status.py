"""The state of the server and the health of its root."""

from typing import Literal

from pydantic import Field

from mnemon_protocol.agent import AgentStatus
from mnemon_protocol.base import Method, Model, Params, Problem, optional
from mnemon_protocol.embedding import EmbeddingStatus
from mnemon_protocol.projects import ProjectInfo, Unsorted
from mnemon_protocol.settings import StorageScope
from mnemon_protocol.spaces import Space
from mnemon_protocol.sync import RemoteStatus


class Status(Model):
    version: str
    storage_root: str
    storage_scope: StorageScope
    workspace: str | None
    project: ProjectInfo | None = optional("The workspace's, whose root is `storageRoot`.")
    personal_root: str | None = optional("In the scope `projects`.")
    excluded: str | None = optional("The folder by which the workspace is excluded from memory.")
    unsorted: Unsorted | None = optional()
    write_enabled: bool
    embedding: EmbeddingStatus
    spaces: list[Space]
    problems: list[Problem]
    sync: list[RemoteStatus] | None = optional("Each remote, once one is set up.")
    supervision: AgentStatus | None = optional("Once a review has been fed, or a write held.")


STATUS = Method("status", Params, Status, "The root in use, its spaces, and what is wrong.")


class Kept(Model):
    kind: Literal["backup", "deletedSpace", "deletedProject"]
    path: str
    size_bytes: int


class Diagnosis(Model):
    storage_root: str
    problems: list[Problem] = Field(description="Each says what it means and what to do.")
    kept: list[Kept] = Field(description="What takes room until a person deletes it.")


DOCTOR = Method("doctor", Params, Diagnosis, "Check every root, whole. Changes nothing.", slow=True)
