"""`model.complete` in the spelling of OpenAI's chat completions, for the server and for clients."""

import json
from contextlib import suppress
from typing import Any

from mnemon_protocol.completion import CompletionReply, CompletionRequest, Message, ToolCall

# DeepSeek and Kimi, vLLM and Ollama, OpenRouter, LiteLLM, and Gemini. Each wants its own back.
_REASONING = (
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "thinking_blocks",
    "extra_content",
)


def chat_body(request: CompletionRequest, model: str | None) -> dict[str, Any]:
    body = {
        "model": model,
        "messages": [_message(message) for message in request.messages],
        "tools": [_function(tool) for tool in request.tools or ()],
        "max_tokens": request.max_tokens,
    }
    return {key: value for key, value in body.items() if value}


def reply_of(completion: Any) -> CompletionReply:
    choice = completion["choices"][0]
    message = choice["message"]
    calls = [_call(call, number) for number, call in enumerate(message.get("tool_calls") or ())]
    if isinstance(content := message.get("content"), list):  # Mistral's thinking and text parts
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return CompletionReply(
        content=content,
        tool_calls=calls or None,
        reasoning=_reasoning_in(message),
        truncated=choice.get("finish_reason") in ("length", "model_length") or None,
    )


def _reasoning_in(spelt: dict[str, Any]) -> dict[str, Any] | None:
    """An empty text counts: DeepSeek refuses a message that lacks the field."""
    return {key: spelt[key] for key in _REASONING if spelt.get(key) is not None} or None


def _message(message: Message) -> dict[str, Any]:
    spelt: dict[str, Any] = {"role": message.role, "content": message.content}
    spelt |= message.reasoning or {}
    if message.tool_call_id:
        spelt["tool_call_id"] = message.tool_call_id
    for call in message.tool_calls or ():
        # Chat templates fail on arguments that are no object, as a model's broken ones may be.
        arguments = json.dumps(call.input if isinstance(call.input, dict) else {})
        function = {"name": call.name, "arguments": arguments}
        spelt.setdefault("tool_calls", []).append(
            {"id": call.id, "type": "function", "function": function} | (call.reasoning or {})
        )
    return spelt


def _function(tool: dict[str, Any]) -> dict[str, Any]:
    named = {"name": tool["name"], "description": tool["description"]}
    return {"type": "function", "function": named | {"parameters": tool["inputSchema"]}}


def _call(call: Any, number: int) -> ToolCall:
    """Arguments that are no JSON stay text, which the tool then refuses in words for the model."""
    input: Any = call["function"].get("arguments") or {}
    with suppress(ValueError, TypeError):
        input = json.loads(input)
    return ToolCall(
        id=call.get("id") or f"call-{number}",
        name=call["function"]["name"],
        input=input,
        reasoning=_reasoning_in(call),
    )
