"""Whether a session has done enough to be reviewed. Only counts are kept here, never text."""

import re
from collections.abc import Sequence

from mnemon_protocol.base import Model
from mnemon_protocol.turns import EndParams

ENOUGH = 5

_TOOLS_THAT_SCORE = 4
_DECLINES = re.compile(
    r"\b(?:do\s*n[o'’]?t|never|no need to|stop|without)\s+(?:\w+\s+){0,2}?"
    r"(?:(?:remember|memori[sz])(?:e|ing)?\b(?!\s+(?:if|whether|how|why|where|when|who|which)\b)"
    r"|(?:sav|stor|record|keep|retain|log)(?:e|ing|ging)?\s+(?:any of |all of )?"
    r"(?:this|that|it|these|those|anything|what I)\b"
    r"|(?:\w+\s+){1,6}?memor(?:y|ies)(?=\s*(?:$|[.,;:!\n]|for\b|about\b)))"
    r"|\boff the record\b|(?<!n't )(?<!n’t )(?<!not )(?<!dont )\bforget (?:this|that|what I)\b"
    r"|\bnot for the record\b|\b(?:keep (?:this|that|it)|stays?|just) between us\b"
    r"|\bkeep (?:this|that|it) (?:confidential|to yourself)\b"
    r"|\b(?:keep|leave) (?:this|that|it) out of (?:your |the )?(?:memory|notes)\b"
    r"|\bdo\s*n[o'’]?t (?:write|note) (?:this|that|it) down\b"
    r"|\b(?:rather|prefer) (?:that )?you (?:did\s*n[o'’]?t|not) (?:remember|save|store|keep)\b"
    r"|\b(?:this|that) (?:should|must)\s*n[o'’]?t be (?:remembered|saved|stored|recorded)\b"
    r"|(?<![别要])(?:忘掉|忘了|忘记)(?:这|刚才|我说)|(?:请|替我|帮我)保密"
    r"|(?:不要|别|不用|无需|不必|请勿|禁止|不需要)[^，。！？\n]{0,10}?(?:记住|记录|记下|保存|记忆)",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"\b(?:please remember|remember(?: (?:this|that|to)\b|[:,])|keep in mind|from now on"
    r"|(?:save|store|add|write|commit)\b[^.\n]{0,40}?\bmemory\b)"
    r"|记住|记下|(?:保存|写入|存入|加入)[^，。！？\n]{0,6}?记忆",
    re.IGNORECASE,
)


class TurnActivity(Model):
    turn_id: str
    user_chars: int = 0
    assistant_chars: int = 0
    tool_calls: int = 0
    tools: tuple[str, ...] = ()
    asked: bool = False
    """The user asked for something to be remembered."""
    worked: bool = False
    """The turn used a tool that is not one of ours."""


def declines(user_text: str) -> bool:
    """Whether the user asks not to have something remembered.

    It errs towards yes, since a missed review costs less than a forbidden one.
    """
    return _DECLINES.search(user_text) is not None


def activity_of(turn: EndParams) -> TurnActivity:
    used = {name: count for name, count in turn.tool_counts.items() if count}
    return TurnActivity(
        turn_id=turn.turn_id,
        user_chars=len(turn.user_text.strip()),
        assistant_chars=len(turn.assistant_text.strip()),
        tool_calls=sum(used.values()),
        tools=tuple(used)[:_TOOLS_THAT_SCORE],
        asked=_ASKS.search(turn.user_text) is not None,
        worked=any("mnemon_" not in name for name in used),
    )


def score(turns: Sequence[TurnActivity]) -> int:
    tools = len({name for turn in turns for name in turn.tools})
    return (
        len(turns)
        + min(3, sum(turn.user_chars for turn in turns) // 50)
        + min(2, sum(turn.tool_calls for turn in turns) // 5)
        + min(2, max(0, tools - 2))
    )


def is_worth_reviewing(turns: Sequence[TurnActivity]) -> bool:
    return score(turns) >= ENOUGH and (
        any(turn.asked or turn.worked for turn in turns)
        or sum(turn.user_chars for turn in turns) >= 320
        or sum(turn.assistant_chars for turn in turns) >= 600
    )
