"""A chat with memory, on any OpenAI-compatible endpoint. Its key is read from OPENAI_API_KEY.

uv run python clients/python/examples/chat.py http://localhost:8080/v1 [--model NAME]
"""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

import httpx

from mnemon_client import Client
from mnemon_protocol.completion import CompletionReply, CompletionRequest, Message
from mnemon_protocol.endpoints import is_remote
from mnemon_protocol.errors import DomainError, InvalidParams
from mnemon_protocol.openai import chat_body, reply_of

STEPS = 8


class Chat:
    def __init__(self, endpoint: str, model: str | None) -> None:
        key = os.environ.get("OPENAI_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(
            base_url=endpoint, headers=headers, timeout=300, trust_env=is_remote(endpoint)
        )
        self.model = model
        self.session_id = f"chat-{os.urandom(4).hex()}"
        self.history: list[Message] = []
        # Lending the model lets the server judge `/mnemon remember` and review an idle session.
        self.memory = Client(workspace=Path.cwd(), name="chat", complete=self.complete)

    def complete(self, request: CompletionRequest) -> CompletionReply:
        response = self.http.post("chat/completions", json=chat_body(request, self.model))
        return reply_of(response.raise_for_status().json())

    def answer(self, prompt: str) -> str:
        if prompt.startswith("/mnemon"):
            return self.memory.command_run(line=prompt).text
        with self.memory.turn(self.session_id, prompt, wake="full") as turn:
            wake = Message(role="system", content=turn.wake.text)
            said = [Message(role="user", content=prompt)]
            tools = [tool.model_dump() for tool in turn.tools]
            used: Counter[str] = Counter()
            for _ in range(STEPS):
                messages = [wake, *self.history, *said]
                reply = self.complete(
                    CompletionRequest(purpose="chat", messages=messages, tools=tools)
                )
                text, calls = reply.content or "", reply.tool_calls
                said.append(
                    Message(
                        role="assistant", content=text, tool_calls=calls, reasoning=reply.reasoning
                    )
                )
                if not calls:
                    break
                for call in calls:
                    try:
                        result = turn.call(call.name, call.input).text
                        used[call.name] += 1
                    except (DomainError, InvalidParams) as refusal:  # written for the model
                        result = str(refusal)
                    said.append(Message(role="tool", content=result, tool_call_id=call.id))
            turn.report(user_text=prompt, assistant_text=text, tool_counts=used)
        self.history += said
        summary = turn.summary
        recalled = [f"  recalled: {each.title}" for each in summary.prefetched + summary.retrieved]
        saved = [f"  saved: {each.title}" for each in summary.writebacks]
        return "\n".join([text, *recalled, *saved])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("endpoint")
    parser.add_argument("--model")
    chat = Chat(**vars(parser.parse_args()))
    with chat.memory, chat.http:
        sys.stderr.write("Say something, or try /mnemon status. End the input to leave.\n")
        for prompt in filter(None, map(str.strip, sys.stdin)):
            try:
                shown = chat.answer(prompt)
            except (DomainError, InvalidParams, httpx.HTTPError) as error:
                shown = f"Error: {error}"
            # A terminal would obey the control characters in a model's or a memory's text.
            sys.stdout.write("".join(c for c in shown if c.isprintable() or c in "\n\t") + "\n")
            sys.stdout.flush()


if __name__ == "__main__":
    main()
