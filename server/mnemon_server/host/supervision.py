"""Supervised work as requests see it: one generation's supervisor, with its client's reviews."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from mnemon_protocol.agent import AgentStatus
from mnemon_protocol.base import Problem
from mnemon_server.workers.review.scheduler import Reviews
from mnemon_server.workers.supervisor import ClientWorkers, Supervisor


@dataclass(frozen=True)
class SupervisedRequests:
    supervisor: Supervisor
    reviews: Reviews
    workers: ClientWorkers

    def status(self) -> AgentStatus:
        supervisor = self.supervisor
        return AgentStatus(
            model=supervisor.model.kind if supervisor.model else None,
            require_approval=supervisor.settings.supervision.require_approval,
            held=supervisor.held.count(),
            reviews=self.reviews.described(supervisor),
        )

    def erase(self, texts: Sequence[str]) -> None:
        self.reviews.erase(texts)
        self.workers.erase(texts)
        self.supervisor.held.erase(texts)

    def problems_in(self, status: AgentStatus) -> Iterator[Problem]:
        """Reviews that failed in the last day. An ended session must not be reported for ever."""
        yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        for review in status.reviews:
            if review.failures and review.last and (review.last_attempt_at or "") > yesterday:
                message = f"The idle review failed. {review.last.summary} agent.review tries again."
                yield Problem(kind="reviewFailed", message=message, id=review.session_id)
