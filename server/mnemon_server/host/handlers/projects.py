from mnemon_protocol import projects
from mnemon_protocol.base import Empty, Params
from mnemon_server.contracts.operations import Operation
from mnemon_server.host.dispatch import handles
from mnemon_server.host.erasure import Eraser
from mnemon_server.host.layers import Layers
from mnemon_server.host.moving import move
from mnemon_server.host.unsorted import suggestions_in
from mnemon_server.projects.administration import ProjectAdmin
from mnemon_server.projects.identity import is_gone


class ProjectHandlers:
    def __init__(self, layers: Layers, eraser: Eraser) -> None:
        self._layers, self._eraser = layers, eraser
        self._projects = ProjectAdmin(layers.locator)

    @handles(projects.LIST)
    def list_projects(self, params: Params, operation: Operation) -> projects.ProjectList:
        registry = self._layers.locator.registry
        return projects.ProjectList(
            items=list(map(self._projects.describe, self._projects.projects())),
            excluded=sorted(folder.path for folder in registry.read().excluded),
            problems=registry.problems(),
        )

    @handles(projects.LINK)
    def link(
        self, params: projects.LinkFolderParams, operation: Operation
    ) -> projects.LinkedFolder:
        project, left = self._projects.link(params.project, params.path)
        describe = self._projects.describe
        return projects.LinkedFolder(project=describe(project), left=left and describe(left))

    @handles(projects.EXCLUDE)
    def exclude(
        self, params: projects.FolderParams, operation: Operation
    ) -> projects.ProjectFolder:
        return projects.ProjectFolder(path=self._projects.exclude(params.path).path, exists=True)

    @handles(projects.INCLUDE)
    def include(
        self, params: projects.FolderParams, operation: Operation
    ) -> projects.ProjectFolder:
        folder = self._projects.include(params.path)
        return projects.ProjectFolder(path=folder.path, exists=not is_gone(folder))

    @handles(projects.DELETE)
    def delete(
        self, params: projects.DeleteProjectParams, operation: Operation
    ) -> projects.ProjectInfo:
        project = self._projects.find(params.project)
        operation.control.begin_commit()
        if (registry := self._layers.locator.registry).root_of(project).sync_state.exists():
            from mnemon_server.sync.project_removal import save_seen

            save_seen(registry, project)
        operation.has_erased_project = params.erase
        return self._projects.describe(self._projects.delete(project, erase=params.erase))

    @handles(projects.MOVE)
    def move(self, params: projects.MoveParams, operation: Operation) -> projects.Moved:
        self._layers.locator.location.refuse_if_excluded()
        with self._eraser.held_off(operation):
            return move(self._layers, params, operation)

    @handles(projects.SUGGEST)
    def suggest(self, params: Params, operation: Operation) -> projects.Suggestions:
        found = suggestions_in(self._layers.base.tiers)
        placed = (
            each.model_copy(update={"project_id": self._id_at(each.folder)}) for each in found
        )
        return projects.Suggestions(items=list(placed))

    @handles(projects.KEEP)
    def keep(self, params: Params, operation: Operation) -> Empty:
        self._projects.keep_unsorted()
        return Empty()

    def _id_at(self, folder: str) -> str | None:
        """The id of the project at that folder, if it is one that a move can name."""
        locator = self._layers.locator
        known = [*filter(None, [locator.project]), *locator.registry.read().live]
        return next((each.id for each in known if folder in each.paths()), None)
