from mnemon_protocol import commands
from mnemon_protocol.settings import Settings
from mnemon_server.contracts.operations import Operation, Operations
from mnemon_server.host.dispatch import handles
from mnemon_server.host.slash_commands import SlashCommands


class CommandHandlers:
    def __init__(self, operations: Operations, settings: Settings) -> None:
        self._operations, self._settings = operations, settings

    @handles(commands.RUN)
    def run(self, params: commands.CommandParams, operation: Operation) -> commands.CommandResult:
        return SlashCommands(self._operations, self._settings, operation.caller).run(params.line)
