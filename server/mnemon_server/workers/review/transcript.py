"""A session's latest messages, up to the size that one review may read."""

from collections.abc import Callable

from mnemon_protocol.errors import SecretDetected
from mnemon_protocol.supervision import IdleReview
from mnemon_protocol.turns import EndParams
from mnemon_protocol.views import Item

_MESSAGES_KEPT = 128


class RecentMessages:
    def __init__(self) -> None:
        self._items: list[Item] = []
        self._last_turn: list[Item] = []

    def __bool__(self) -> bool:
        return bool(self._items)

    def items(self) -> list[Item]:
        return list(self._items)

    def add(self, turn: EndParams, rules: IdleReview, screen: Callable[[object], None]) -> None:
        """User, tools and assistant each get a third of the room, so tools cannot crowd it."""
        third = rules.max_context_chars // 3
        results = turn.tool_results[-_MESSAGES_KEPT // 2 :]
        messages = [
            ("user", turn.user_text, third),
            *(("tool", text, max(2, third // len(results))) for text in results),
            ("assistant", turn.assistant_text, third),
        ]
        self._last_turn = [
            Item(id=speaker, text=_shortened(text, room))
            for speaker, text, room in messages
            if text.strip() and _is_clean(text, screen)
        ]
        self._items += self._last_turn
        size = sum(len(item.text) for item in self._items)
        while size > rules.max_context_chars or len(self._items) > _MESSAGES_KEPT:
            size -= len(self._items.pop(0).text)

    def drop_last_turn(self) -> None:
        self.drop(lambda item: any(item is each for each in self._last_turn))

    def drop(self, is_unwanted: Callable[[Item], bool]) -> None:
        self._items = [item for item in self._items if not is_unwanted(item)]
        self._last_turn = [item for item in self._last_turn if not is_unwanted(item)]


def _shortened(text: str, room: int) -> str:
    half = (room - 1) // 2
    return text if len(text) <= room else f"{text[:half]}…{text[len(text) - half :]}"


def _is_clean(text: str, screen: Callable[[object], None]) -> bool:
    """Whether `text` holds no secret. The reviewing model may be another company's."""
    try:
        screen(text)
    except SecretDetected:
        return False
    return True
