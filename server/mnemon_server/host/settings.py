"""The settings in force, which follow the user's file and the client."""

from collections.abc import Callable
from contextlib import suppress
from threading import RLock

from mnemon_protocol.errors import DomainError
from mnemon_protocol.settings import Settings
from mnemon_server.host.configuration import Configuration
from mnemon_server.storage.files import Stamp, stamp
from mnemon_server.storage.root import config_path

Starter = Callable[[Settings, Callable[[], None]], None]
"""Starts every part under new settings, then calls its second argument, then switches to them."""


class LiveSettings:
    def __init__(self, options: object, start: Starter) -> None:
        self._start = start
        self._file = str(config_path())
        self._taken_up = self._saved_stamp()
        self.configuration = Configuration.load(options)
        self.changing = RLock()

    @property
    def current(self) -> Settings:
        return self.configuration.settings

    def follow_saved(self) -> None:
        """Reload the settings file if it has changed, which costs one `stat` to check.

        An invalid file is ignored here, and `settings.get` reports it.
        """
        saved = self._saved_stamp()
        # An editor that is saving leaves it absent or empty for a moment, which is no reset.
        if saved and saved.size and saved != self._taken_up:
            with self.changing:
                with suppress(DomainError):
                    self.reload()
                self._taken_up = saved

    def reload(self) -> None:
        """Adopt what a person or another process saved. Call with `changing` held."""
        if (latest := Configuration.load(self.configuration.options)) != self.configuration:
            self.adopt(latest)

    def configure(self, options: object) -> None:
        with self.changing:
            self.adopt(Configuration.load(options))

    def adopt(self, configuration: Configuration, *, save: bool = False) -> None:
        """Switch to this configuration. Call with `changing` held."""

        def commit() -> None:
            if save:
                configuration.save()
            self.configuration = configuration

        self._start(configuration.settings, commit)

    def _saved_stamp(self) -> Stamp | None:
        try:
            return stamp(self._file)
        except OSError:  # reading it names the cause
            return None
