import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from mnemon_protocol import memories, sessions
from mnemon_protocol.base import Params, Problem
from mnemon_protocol.errors import DomainError, InvalidParams, TooLarge
from mnemon_server.contracts.operations import Caller, Operation, Operations
from mnemon_server.host.captured_memories import remember_captured
from mnemon_server.host.dispatch import handles
from mnemon_server.host.past import LearnCounts, Past
from mnemon_server.sources.sessions import tables
from mnemon_server.sources.sessions.dictation import dictations_in, without_dictations
from mnemon_server.storage.clock import seconds_of

_LEARNING_BATCH = 64
_LEARNING_THREADS = min(os.cpu_count() or 1, 4)


class SessionHandlers:
    def __init__(
        self,
        past: Past,
        operations: Operations,
        on_record: Callable[[], None],
        on_erase: Callable[[set[str]], None],
        rules_received: Path,
    ) -> None:
        self._past, self._store, self._rules_received = past, past.sessions, rules_received
        self._operations, self._on_record, self._on_erase = operations, on_record, on_erase

    @handles(sessions.RECORD)
    def record(self, params: sessions.RecordParams, operation: Operation) -> sessions.Recorded:
        from mnemon_server.sources.sessions import privacy, writing

        store, added = self._store, None
        prompt = params.prompt and privacy.kept_of_prompt(params.prompt)
        is_kept = store.captures and self._past.writes_unasked
        if is_kept and (prompt or store.database.exists()):
            branch = params.branch or store.environment.branch()
            part = writing.ExchangePart(
                session_id=params.session_id,
                host=params.host or operation.caller.client,
                at=seconds_of(params.at) if params.at else int(time.time()),
                prompt=prompt,
                answer=privacy.kept_of_answer(params.answer or ""),
                files=[*map(privacy.storable, store.relative(params.files))],
                branch=branch and privacy.storable(branch),
                turn=params.turn_id,
            )
            operation.control.begin_commit()
            self._past.register()
            with store.database.writing() as db:
                added = writing.add(db, part)
            self._on_record()
        id = added and f"{params.session_id}#{added.number}"
        if not prompt or (added and not added.is_new):
            return sessions.Recorded(id=id, remembered=[])
        caller = Caller(params.host or operation.caller.client, params.session_id, params.turn_id)
        recorded = self._save_rules(prompt, added.key if added else None, caller, operation)
        return recorded.model_copy(update={"id": id})

    @handles(sessions.STATE)
    def state(self, params: Params, operation: Operation) -> sessions.SessionsState:
        return sessions.SessionsState(
            has_sessions=self._store.has_sessions(),
            captures=self._store.captures,
            reads_transcripts_of=self._past.hosts(),
            retention_days=self._store.rules.retention_days,
        )

    @handles(sessions.LIST)
    def page(self, params: sessions.ListSessionsParams, _: Operation) -> sessions.SessionPage:
        return self._store.page(params)

    @handles(sessions.SEARCH)
    def search(self, params: sessions.SearchSessionsParams, _: Operation) -> sessions.SessionHits:
        from mnemon_server.sources.sessions.finder import search

        return sessions.SessionHits(results=search(self._store, params))

    @handles(sessions.EVIDENCE)
    def evidence(self, params: sessions.EvidenceParams, _: Operation) -> sessions.SessionHits:
        from mnemon_server.sources.sessions.evidence import evidence

        return sessions.SessionHits(results=evidence(self._store, params))

    @handles(sessions.GET)
    def get(self, params: sessions.GetSessionParams, _: Operation) -> sessions.SessionText:
        return self._store.get(params)

    @handles(sessions.KEEP)
    def keep(self, params: sessions.KeepParams, operation: Operation) -> memories.RememberResult:
        with self._store.database.reading() as db:
            if tables.located(db, params.id)[1] is None:
                raise InvalidParams(f"id: name one exchange, such as {params.id}#1.")
        (exchange,) = self._store.get(sessions.GetSessionParams(id=params.id, limit=1)).exchanges
        content = params.content or f"{exchange.prompt}\n\n{exchange.answer}".strip()
        if len(content) > memories.MAX_CONTENT:
            message = "That exchange is too long for a memory. Give the fact as content."
            raise TooLarge(message, limit=memories.MAX_CONTENT)
        kept = memories.RememberParams(content=content, source="session", created_at=exchange.at)
        return remember_captured(self._operations, kept, operation.caller)

    @handles(sessions.ERASE)
    def erase(
        self, params: sessions.EraseSessionsParams, operation: Operation
    ) -> sessions.ErasedSessions:
        operation.control.begin_commit()
        count, session_ids = self._store.erase(params.ids or None)
        self._on_erase(session_ids)
        return sessions.ErasedSessions(exchanges=count)

    @handles(sessions.LEARN)
    def learn(self, params: sessions.LearnParams, operation: Operation) -> sessions.Learned:
        past, counts, report = self._past, LearnCounts(), operation.control.progress
        operation.control.step_aside()
        past.allow_every_host()
        past.sessions.expire()
        try:
            past.read_commits(counts, report)
        except DomainError as refusal:
            operation.problems.append(Problem.of(refusal, "No commits were read."))
        past.read_transcripts(counts, report, operation.caller)
        if not past.hosts():
            message = "No sessions were read: this is no project, or sessions.capture is false."
            operation.problems.append(Problem(kind="notCaptured", message=message))
        if params.embed:
            embedding = past.environment.embedding
            if embedding.needs_download:
                embedding.download(lambda name, done, whole: report(done, whole or 0, name))
            past.embed(counts, report, batch=_LEARNING_BATCH, threads=_LEARNING_THREADS)
            if embedding.state == "unavailable":
                message = f"Search uses keywords only for now. {embedding.reason}"
                operation.problems.append(Problem(kind="embeddingUnavailable", message=message))
        return sessions.Learned(**asdict(counts))

    def _save_rules(
        self, prompt: str, exchange: int | None, caller: Caller, operation: Operation
    ) -> sessions.Recorded:
        from mnemon_server.host import dictated_rules
        from mnemon_server.sources.sessions import writing

        environment, saved = self._store.environment, []
        may_write = environment.settings.memory_topology.allows("memory-spaces", "write")
        dictations = dictations_in(prompt) if may_write else []
        for each in dictations:
            try:
                arguments = len(dictations), environment, self._operations, caller
                saved.append((each, dictated_rules.save(each, *arguments)))
            except DomainError as refusal:
                operation.problems.append(Problem.of(refusal, '"Remember: …" was not saved.'))
        if saved:  # open sessions get the rule with their next prompt
            with suppress(OSError):  # it is saved, and new sessions get it all the same
                self._rules_received.touch(0o600)
        if saved and exchange and len(saved) == len(dictations):
            says_more = any(map(str.isalnum, without_dictations(prompt)))
            with self._store.database.writing() as db:
                writing.leave_to_memory(db, exchange, wholly=not says_more)
        remembered = [result for _, result in saved]
        receipt = dictated_rules.receipt(saved, environment.branch())
        return sessions.Recorded(id=None, remembered=remembered, receipt=receipt)
