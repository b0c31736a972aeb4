"""The `Retry-After` header of HTTP."""

import time
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime


def seconds_to_wait(retry_after: str) -> float:
    """It holds seconds or a date. 0 if it is absent or unreadable."""
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(retry_after)
        return max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
    return 0.0
