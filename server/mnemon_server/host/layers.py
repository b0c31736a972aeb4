"""The roots that serve a workspace, and which of them a request means.

In the scope `projects` they are the project's and, under it, the personal one. Every other scope
has a single root, and a request passes straight through to it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from mnemon_protocol.base import PERSONAL_PREFIX, LayerName, Model, P, R
from mnemon_protocol.errors import InvalidParams, NotFound, Unsupported
from mnemon_protocol.runtime import LOCAL_ARCHIVE
from mnemon_server.contracts.operations import Control
from mnemon_server.contracts.store import Environment, Presence
from mnemon_server.host.labels import Labels, labelled, space_ids_in, with_space_ids
from mnemon_server.projects.locator import Locator
from mnemon_server.projects.registry import Project
from mnemon_server.storage.checkout import Checkout
from mnemon_server.storage.root import DEFAULT_SPACE, Root
from mnemon_server.tiers.tiers import Tiers

M = TypeVar("M", bound=Model)

_IN_EVERY_ROOT = (DEFAULT_SPACE, LOCAL_ARCHIVE)


class LayerRoot:
    def __init__(self, tiers: Tiers, labels: Labels | None = None) -> None:
        self.tiers = tiers
        self.labels = labels
        self.name: LayerName | None = labels.layer if labels else None

    def label(self, result: M) -> M:
        return labelled(result, self.labels) if self.labels else result

    def run(self, action: Callable[[Tiers, P], R], params: P) -> R:
        """Run the action in this layer and label its result. `params` must name only its spaces."""
        return self.label(action(self.tiers, self.local(params)))

    def local(self, params: P) -> P:
        """The params with the ids that spaces have in their own root."""
        return with_space_ids(params, _local)

    def receiving(self, params: P) -> P:
        """Adjust a write that names `default`, so that it works in a project with no space yet."""
        is_named = self.name == "project" and getattr(params, "space_id", None) == DEFAULT_SPACE
        is_unmade = is_named and not self.tiers.spaces.space_ids()
        return params.model_copy(update={"space_id": None}) if is_unmade else params

    def aimed(self, params: P) -> P:
        """Rewrite a request that was planned in this layer's root so that it reaches no other."""
        if self.name != "personal":
            return params
        aimed = with_space_ids(params, PERSONAL_PREFIX.__add__)
        has_choice = "everywhere" in type(params).model_fields
        return aimed.model_copy(update={"everywhere": True}) if has_choice else aimed

    def unlabelled(self, result: M) -> M:
        return with_space_ids(result, _local)

    def exists(self) -> bool:
        return self.tiers.root.path.is_dir()


class Layers:
    def __init__(self, locator: Locator, environment: Environment) -> None:
        """`environment` is that of the locator's own root."""
        self.locator = locator
        self.settings = environment.settings
        self._environment = environment
        self.project: LayerRoot | None = None
        if locator.location.project_key:
            self.project = LayerRoot(Tiers(environment), Labels("project"))
            central = locator.registry.central
            checkout = replace(environment.checkout, owns_root=False)
            environment = replace(environment, root=central, user_root=central, checkout=checkout)
        labels = Labels("personal", self._name_in_project if self.project else None)
        self.base = LayerRoot(Tiers(environment), labels if locator.is_layered else None)
        """The personal layer, or the only root."""
        self.first = self.project or self.base
        self.all = (self.project, self.base) if self.project else (self.base,)
        """Every layer. The project's comes first, since it outranks the personal one."""

    def chosen(self, params: object) -> Sequence[LayerRoot]:
        """The layers that the params' `layer` or `everywhere` selects."""
        wanted = (
            "personal" if getattr(params, "everywhere", None) else getattr(params, "layer", None)
        )
        if wanted is None or not self.locator.is_layered:
            return self.all
        if wanted == "project" and self.project is None:
            raise NotFound("This folder is in no project. Open a project's folder first.")
        return [layer for layer in self.all if layer.name == wanted]

    def destination(self, params: Model, *, personal: bool = False) -> LayerRoot:
        """Like `intended`, but for a write: a project is registered with its first record."""
        layer = self.intended(params, personal=personal)
        self.locator.register(project=layer is self.project)
        return layer

    def intended(self, params: Model, *, personal: bool = False) -> LayerRoot:
        """Where a new record goes: to the space that is named, else to the project."""
        everywhere = getattr(params, "everywhere", None)
        if everywhere and self.settings.storage_scope in ("workspace", "workspaces"):
            raise Unsupported(
                "This storageScope has no personal layer, so `everywhere` has no place."
            )
        layer = self.base if personal or everywhere else self.first
        if self.project and (named := space_ids_in(params)):
            owners = {self._owner(space_id, layer, writing=True) for space_id in named}
            if len(owners) > 1 or (everywhere and owners != {self.base}):
                raise InvalidParams(
                    "This names a space of the project and the personal layer at once. To carry "
                    "records across, use `mnemon-server move`."
                )
            layer = owners.pop()
        return layer

    def owner(self, params: Model) -> LayerRoot:
        """The layer of the spaces that a request is about."""
        owners = {self._owner(space_id, self.first) for space_id in space_ids_in(params)}
        return owners.pop() if len(owners) == 1 else self.destination(params)

    def owner_of(self, space_id: str) -> LayerRoot:
        return self._owner(space_id, self.first, writing=True)

    def holder(
        self, presence: Callable[[Tiers], Presence], space_id: str | None = None
    ) -> LayerRoot:
        """The layer that has a record. If none has it, the first layer, which then reports that."""
        if self.project is None or (space_id or "").startswith(PERSONAL_PREFIX):
            return self.base
        if (here := presence(self.project.tiers)) == Presence.CURRENT:
            return self.project
        return self.base if presence(self.base.tiers) > here else self.project

    def parts(self, params: P) -> list[tuple[LayerRoot, P]]:
        """Each layer that a read covers, with the read cut down to that layer's spaces."""
        layers = self.chosen(params)
        if self.project is None or not (named := space_ids_in(params)):
            return [(layer, params) for layer in layers]
        owners = {space_id: self._owner(space_id, layers[0]) for space_id in named}
        if not hasattr(params, "space_ids"):
            return [(owners[named[0]], params)]
        shares = {layer: [id for id in named if owners[id] is layer] for layer in self.all}
        return [
            (k, params.model_copy(update={"space_ids": ids})) for k, ids in shares.items() if ids
        ]

    def each(self, action: Callable[[Tiers, P], R], params: P) -> list[R]:
        return [layer.run(action, share) for layer, share in self.parts(params)]

    @contextmanager
    def opened(self, project: Project | None) -> Iterator[LayerRoot]:
        """Open a project's root or, for None, the central one.

        Cited files are checked only in this workspace's own roots.
        """
        root = self.locator.registry.root_of(project) if project else self.locator.registry.central
        if own := next((each for each in self.all if each.tiers.root.path == root.path), None):
            yield own
            return
        with closing(self.tiers_at(root)) as tiers:
            yield LayerRoot(tiers, Labels("project" if project else "personal"))

    @contextmanager
    def opened_tiers(self, project: Project | None) -> Iterator[Tiers]:
        with self.opened(project) as layer:
            yield layer.tiers

    def every(self, control: Control) -> Iterator[LayerRoot]:
        """Each project's root, open until the next is taken, and then the central one."""
        from mnemon_server.projects.administration import ProjectAdmin

        if (
            not self.locator.is_layered
            and self.base.tiers.root.path != self.locator.registry.central.path
        ):
            yield self.base
            return
        projects = ProjectAdmin(self.locator).with_memory()
        for done, project in enumerate(projects):
            control.progress(done, len(projects), project.name)
            with self.opened(project) as layer:
                yield LayerRoot(layer.tiers, Labels("project", None, project.name, project.id))
        yield self.base

    def tiers_at(self, root: Root, checkout: Checkout | None = None) -> Tiers:
        """Open the tiers of any root. The caller closes them."""
        places: dict[str, Any] = {"root": root, "user_root": root}
        return Tiers(replace(self._environment, **places, checkout=checkout or Checkout(None)))

    @cached_property
    def markers(self) -> list[tuple[LayerRoot, str, str]]:
        """The paths of each layer's recovery markers, cached since every request checks them."""
        roots = ((layer, layer.tiers.root) for layer in self.all)
        return [(each, str(root.import_marker), str(root.archiving_marker)) for each, root in roots]

    def close(self) -> None:
        with closing(self.base.tiers), closing(self.first.tiers):
            pass

    def _owner(self, space_id: str, usual: LayerRoot, *, writing: bool = False) -> LayerRoot:
        if self.project is None or space_id.startswith(PERSONAL_PREFIX):
            return self.base
        # A write to `default` must not reach every project just because this one has none yet.
        if space_id == LOCAL_ARCHIVE or (writing and space_id == DEFAULT_SPACE):
            return usual
        ordered = (usual, *(layer for layer in self.all if layer is not usual))
        return next((each for each in ordered if space_id in each.tiers.spaces.space_ids()), usual)

    def _name_in_project(self, space_id: str) -> str:
        """A personal space keeps its id unless the project has that id too, or soon may."""
        is_taken = space_id in _IN_EVERY_ROOT or space_id in self.first.tiers.spaces.space_ids()
        return PERSONAL_PREFIX + space_id if is_taken else space_id


def _local(space_id: str) -> str:
    return space_id.removeprefix(PERSONAL_PREFIX)
