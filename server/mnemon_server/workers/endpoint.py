"""A client for OpenAI's chat completions protocol. The API key is sent only in the header."""

import asyncio
import json
import time
from contextlib import suppress
from functools import cache
from ssl import SSLContext
from typing import Any

import httpx

from mnemon_protocol.agent import ModelKind
from mnemon_protocol.completion import CompletionReply, CompletionRequest
from mnemon_protocol.endpoints import is_remote, naming_a_bad_proxy
from mnemon_protocol.errors import Unavailable
from mnemon_protocol.openai import chat_body, reply_of
from mnemon_protocol.retry_after import seconds_to_wait
from mnemon_protocol.supervision import TaskModel
from mnemon_server.contracts.operations import CANCELLATION_CHECK_SECONDS, Control
from mnemon_server.storage.backoff import Backoff
from mnemon_server.workers.error_text import detail

_MAX_REPLY_BYTES = 4 * 2**20
_RETRIED_STATUSES = (408, 429, 502, 503, 504, 529)
_BACKOFF = Backoff(first=0.5, longest=2)
_SHORTEST_REAL_KEY = 8
"""Shorter keys are not masked: local servers take a dummy like `x`, which any word may hold."""


class EndpointModel:
    kind: ModelKind = "endpoint"

    def __init__(self, settings: TaskModel) -> None:
        self._settings = settings
        self._url = f"{settings.endpoint}/chat/completions"

    def complete(
        self,
        request: CompletionRequest,
        schema: dict[str, Any] | None,
        control: Control,
        seconds: float,
    ) -> CompletionReply:
        body = chat_body(request, self._settings.model)
        if schema:
            shape = {"name": request.purpose, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        try:
            status, text = asyncio.run(self._exchange_within(seconds, control, body))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = detail(self._without_key(f"{type(error).__name__}: {error}"))
            raise Unavailable(f"{self._url} cannot be reached ({cause}).") from None
        # the body may quote the key
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise Unavailable(f"{self._url} answered {status}. Check taskAgentModel.apiKey.")
        if status != httpx.codes.OK:
            raise Unavailable(f"{self._url} answered {status}: {detail(text)}")
        try:
            return reply_of(json.loads(text))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Unavailable(f"{self._url} did not answer with a chat completion.") from None

    async def _exchange_within(
        self, seconds: float, control: Control, body: dict[str, Any]
    ) -> tuple[int, str]:
        """Run the exchange until it ends, is cancelled or times out.

        An early exit closes the connection, so the endpoint stops generating too.
        """
        deadline = time.monotonic() + seconds
        exchange = asyncio.create_task(self._exchange(body, deadline))
        while not (await asyncio.wait([exchange], timeout=CANCELLATION_CHECK_SECONDS))[0]:
            control.check()
            if time.monotonic() > deadline:
                raise Unavailable(f"{self._url} did not answer in time.")
        return exchange.result()

    async def _exchange(self, body: dict[str, Any], deadline: float) -> tuple[int, str]:
        key = self._settings.api_key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        with naming_a_bad_proxy(self._url):
            client = httpx.AsyncClient(
                headers=headers, timeout=None, verify=_ssl_context(), trust_env=is_remote(self._url)
            )
        async with client:
            status, text = await self._post_with_retries(client, body, deadline)
            if status == httpx.codes.BAD_REQUEST and (plainer := _plainer(body, text)) != body:
                return await self._post_with_retries(client, plainer, deadline)
            return status, text

    async def _post_with_retries(
        self, client: httpx.AsyncClient, body: dict[str, Any], deadline: float
    ) -> tuple[int, str]:
        pauses = _BACKOFF.pauses()
        while True:
            status, text, asked = await self._post(client, body)
            if status not in _RETRIED_STATUSES or (pause := next(pauses, None)) is None:
                return status, text
            if time.monotonic() + (pause := max(pause, asked)) >= deadline:
                return status, f"the run has no time to wait {pause:,.0f} s and try again. {text}"
            await asyncio.sleep(pause)

    async def _post(
        self, client: httpx.AsyncClient, body: dict[str, Any]
    ) -> tuple[int, str, float]:
        """The status, the text, and how long the endpoint asks us to wait."""
        received = bytearray()
        async with client.stream("POST", self._url, json=body) as response:
            async for chunk in response.aiter_bytes():
                received += chunk
                if len(received) > _MAX_REPLY_BYTES:
                    raise Unavailable(f"{self._url} sent more than {_MAX_REPLY_BYTES:,} bytes.")
        text = received.decode(errors="replace")
        with suppress(ValueError, RecursionError):  # re-encode, so that no escape hides the key
            text = json.dumps(json.loads(text))
        wait = seconds_to_wait(response.headers.get("retry-after", ""))
        return response.status_code, self._without_key(text), wait

    def _without_key(self, text: str) -> str:
        key = self._settings.api_key or ""
        if len(key) < _SHORTEST_REAL_KEY:
            return text
        return text.replace(json.dumps(key)[1:-1], "[key]").replace(key, "[key]")


def _plainer(body: dict[str, Any], complaint: str) -> dict[str, Any]:
    """The request without the fields that some compatible servers reject."""
    plainer = {key: value for key, value in body.items() if key != "response_format"}
    if "max_completion_tokens" in complaint and "max_tokens" in plainer:
        plainer["max_completion_tokens"] = plainer.pop("max_tokens")
    if "reasoning" in complaint:  # some send this field, but refuse to receive it
        plainer["messages"] = [
            {key: value for key, value in message.items() if not key.startswith("reasoning")}
            for message in body["messages"]
        ]
    return plainer


@cache
def _ssl_context() -> SSLContext:
    """Cached, since loading the certificates takes longer than a local model's reply."""
    return httpx.create_ssl_context()
