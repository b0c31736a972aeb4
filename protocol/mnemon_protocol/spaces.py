"""Memory Spaces: the named stores that hold memories."""

from typing import Annotated, Literal

from pydantic import Field

from mnemon_protocol.base import (
    Id,
    LayerName,
    Method,
    Model,
    NotBlank,
    Params,
    PreciseTime,
    Problem,
    Written,
    everywhere_field,
    layer_field,
    optional,
)

NATIVE = "mnemon-native"

Scalar = Annotated[str, Field(max_length=8_192)] | bool | int | float
SpaceName = Annotated[str, Field(max_length=100), NotBlank]
SpaceDescription = Annotated[str, Field(max_length=1_000)]


class Space(Model):
    id: str
    name: str
    description: str
    provider_id: str
    active: bool = Field(description="Whether recall covers it by default.")
    count: int | None = optional(
        "Its memories, expired ones too; 0 if it cannot be read. Absent for a service's space "
        "until this process has listed it."
    )
    capabilities: list[str] = Field(
        description="Of `recall`, `browse`, `write`, `exact-write`, `related`, `link`, `forget`, "
        "`graph` and `entities`, what its Provider can do."
    )
    layer: LayerName | None = layer_field()


class SavedSpace(Written, Space):
    pass


class Placement(Params):
    """Why a space has its Provider, as dsh-mnemon records it."""

    mode: Literal["automatic"] = "automatic"
    provider_id: Id
    decided_by: Literal["rules", "llm"]
    reason: str = Field(min_length=1, max_length=1_000)
    confidence: Literal["high", "medium", "low"]
    candidate_provider_ids: list[Id] = Field(max_length=64)
    applied_rules: list[str] = Field(max_length=64)
    decided_at: PreciseTime


class CreateSpaceParams(Params):
    name: SpaceName
    description: SpaceDescription = ""
    provider_id: Id = NATIVE
    active: bool = True
    connection: dict[str, Scalar] | None = optional(
        "Where in its service it lies. `providers.list` gives the schema.", max_length=100
    )
    placement: Placement | None = optional("Saved with the space. See `agent.createSpace`.")
    everywhere: bool | None = everywhere_field()


CREATE = Method("spaces.create", CreateSpaceParams, SavedSpace, "Create a space.", writes=True)


class SpaceList(Model):
    items: list[Space]
    problems: list[Problem]


LIST = Method("spaces.list", Params, SpaceList, "List the spaces, with stores found on disk.")


class UpdateSpaceParams(Params):
    space_id: Id
    name: SpaceName | None = optional()
    description: SpaceDescription | None = optional()
    active: bool | None = optional()


UPDATE = Method(
    "spaces.update",
    UpdateSpaceParams,
    SavedSpace,
    "Rename, describe, activate or deactivate a space.",
    writes=True,
)


class MergeSpacesParams(Params):
    target_space_id: Id
    source_space_ids: list[Id] = Field(min_length=1, max_length=20)
    deactivate_sources: bool = True


class MergeResult(Written):
    space: Space
    stored: int
    skipped: int = Field(description="Memories whose text the target already held.")
    links: int


MERGE = Method(
    "spaces.merge",
    MergeSpacesParams,
    MergeResult,
    "Copy the memories and links of some spaces into another.",
    writes=True,
    slow=True,
)


class MoveSpaceParams(Params):
    space_id: Id
    target_space_id: Id = Field(description="Usually a new space. Both need `exact-write`.")


class MoveResult(Written):
    space: Space
    copied: int = Field(description="The memories that this call had to copy.")
    verified: int = Field(description="The memories that were read back, retired ones too.")
    links: int = Field(description="The links that were read back.")


MOVE = Method(
    "spaces.move",
    MoveSpaceParams,
    MoveResult,
    "Copy a space whole into another, verify the copy and switch to it. To resume, call it again.",
    writes=True,
    slow=True,
)


class DeleteSpaceParams(Params):
    space_id: Id


class DeleteSpaceResult(Written):
    id: str


DELETE = Method(
    "spaces.delete",
    DeleteSpaceParams,
    DeleteSpaceResult,
    "Delete a space. Its memories are set aside, and `history.undo` brings it back.",
    writes=True,
)
