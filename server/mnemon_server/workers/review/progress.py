"""How far each session has been reviewed. Nothing else about a review is saved."""

import logging
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from mnemon_protocol.agent import RunResult, SessionReview
from mnemon_protocol.base import Model
from mnemon_protocol.supervision import IdleReview
from mnemon_server.storage.files import make_folder, replace_atomically, stamp
from mnemon_server.storage.root import Root
from mnemon_server.workers.review.activity import TurnActivity, score

FAILURES_TO_TRIP = 3

_SESSIONS_KEPT = 200
_SESSIONS_SHOWN = 20

_log = logging.getLogger(__name__)


class Progress(Model):
    session_id: str
    unreviewed: tuple[TurnActivity, ...] = ()
    watermark: str | None = None
    attempts: int = 0
    failures: int = 0
    last_attempt_at: str | None = None
    attempted: float = 0
    """`last_attempt_at`, in seconds since the epoch."""
    last: RunResult | None = None

    def is_stopped(self, rules: IdleReview) -> bool:
        return self.failures >= FAILURES_TO_TRIP or self.attempts >= rules.max_per_session

    def needs_retry(self, rules: IdleReview) -> bool:
        return self.failures > 0 or self.is_stopped(rules)

    def seconds_to_wait(self, rules: IdleReview) -> float:
        interval = rules.min_interval_ms / 1_000 * (1 << self.failures)
        return min(interval, self.attempted + interval - time.time())  # a clock may be set back

    def described(self, rules: IdleReview) -> SessionReview:
        review = SessionReview(
            **self.model_dump(exclude={"unreviewed", "attempted"}),
            state="failed" if self.failures else "idle",
            score=score(self.unreviewed),
            unreviewed_turns=len(self.unreviewed),
            can_retry=self.needs_retry(rules),
        )
        if self.is_stopped(rules):
            state = "tripped" if self.failures >= FAILURES_TO_TRIP else "capped"
            return review.model_copy(update={"state": state})
        return review


def without_quotations(result: RunResult) -> RunResult:
    """Drop the model's note and the details of a failure, which may quote the conversation."""
    if not result.failure:
        return result.model_copy(update={"note": None})
    cause = result.failure.partition(": ")[0]
    summary = result.summary.replace(result.failure, cause)
    return result.model_copy(update={"note": None, "failure": cause, "summary": summary})


def load(root: Root, session_id: str) -> Progress | None:
    return _read(_path(root, session_id))


def save(root: Root, progress: Progress) -> None:
    """Save if possible. It never creates a root, and a failure is logged so that no turn fails."""
    if not root.path.is_dir():
        return
    path = _path(root, progress.session_id)
    try:
        if not path.exists():
            make_folder(root.reviews)
            for old in _latest_first(root)[_SESSIONS_KEPT:]:
                old.unlink(missing_ok=True)
        replace_atomically(path, progress.model_dump_json().encode(), durable=False)
    except OSError as error:
        _log.warning("The progress of a review cannot be kept in %s: %s", path, error)


def remove(root: Root, session_id: str) -> None:
    _path(root, session_id).unlink(missing_ok=True)


def recent(root: Root) -> list[Progress]:
    return [each for path in _latest_first(root)[:_SESSIONS_SHOWN] if (each := _read(path))]


def _path(root: Root, session_id: str) -> Path:
    return root.reviews / f"{sha256(session_id.encode()).hexdigest()[:32]}.json"


def _latest_first(root: Root) -> list[Path]:
    stamps = {path: found for path in root.reviews.glob("*.json") if (found := stamp(path))}
    return sorted(stamps, key=lambda path: -stamps[path].modified_ns)


def _read(path: Path) -> Progress | None:
    with suppress(OSError, ValueError):  # the counts then start again, which loses no memory
        return Progress.model_validate_json(path.read_bytes())
    return None
