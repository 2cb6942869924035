"""A Step in the words of each protocol, sharing no code with the adapters that read it."""

import json

from runs.agents.conversation import Json, Usage, Wire
from tests.support.model_requests import SIGNATURE, Request
from tests.support.model_steps import Step


def error_for(step: Step, protocol: Wire) -> Json:
    error: Json = {"message": step.text}
    if protocol is Wire.ANTHROPIC:
        types = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
        if step.out_of_quota:
            error["details"] = {"error_code": "enforced_spend_limit_reached"}
        return {"type": "error", "error": error | {"type": types.get(step.status, "api_error")}}
    codes = {401: "invalid_api_key", 429: "rate_limit_exceeded"}
    code = "insufficient_quota" if step.out_of_quota else codes.get(step.status)
    kind = "server_error" if step.status >= 500 else "invalid_request_error"
    return {"error": error | {"type": kind, "code": code}}


def body_for(step: Step, request: Request) -> Json:
    usage = step.usage
    if usage == "measured":
        usage = Usage(len(request.text.encode()) // 3 + 100, 20)
    calls = [(f"call_{request.turn}_{n}", *call) for n, call in enumerate(step.calls, 1)]
    write = {Wire.RESPONSES: _response, Wire.CHAT: _completion, Wire.ANTHROPIC: _message}
    body = write[request.protocol](step, calls, usage or Usage())
    if usage is None:
        del body["usage"]
    return body | {"model": step.model or request.model}


Calls = list[tuple[str, str, Json | str]]


def _spelled(arguments: Json | str) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _response(step: Step, calls: Calls, usage: Usage) -> Json:
    output: list[Json] = []
    if step.thought:
        summary = [{"type": "summary_text", "text": step.thought}]
        output.append({"type": "reasoning", "summary": summary, "encrypted_content": SIGNATURE})
    if step.text or not (calls or step.thought):
        kind, name = ("refusal", "refusal") if step.stop == "refused" else ("output_text", "text")
        content = [{"type": kind, name: step.text}]
        output.append({"type": "message", "role": "assistant", "content": content})
    for id, name, arguments in calls:
        call = {"id": f"fc_{id}", "call_id": id, "name": name, "arguments": _spelled(arguments)}
        output.append({"type": "function_call", **call})
    reasons = {"finished": None, "refused": None, "cut_off": "max_output_tokens"}
    reason = reasons.get(step.stop, step.stop)
    return {
        "object": "response",
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "error": None,
        "output": output,
        "usage": {
            "input_tokens": usage.input_tokens,
            "input_tokens_details": _cache_details(usage),
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        },
    }


def _completion(step: Step, calls: Calls, usage: Usage) -> Json:
    message: Json = {"role": "assistant", "content": None, "refusal": None}
    message["refusal" if step.stop == "refused" else "content"] = step.text or None
    if step.thought:
        message["reasoning_content"] = step.thought
    message["tool_calls"] = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": _spelled(arguments)}}
        for id, name, arguments in calls
    ]
    reasons = {
        "finished": "tool_calls" if calls else "stop",
        "refused": "stop",
        "cut_off": "length",
    }
    return {
        "object": "chat.completion",
        "choices": [{"message": message, "finish_reason": reasons.get(step.stop, step.stop)}],
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "prompt_tokens_details": _cache_details(usage),
            "completion_tokens": usage.output_tokens,
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        },
    }


def _cache_details(usage: Usage) -> Json:
    return {
        "cached_tokens": usage.cache_read_tokens,
        "cache_write_tokens": usage.cache_write_tokens,
    }


def _message(step: Step, calls: Calls, usage: Usage) -> Json:
    content: list[Json] = []
    if step.thought:
        content.append({"type": "thinking", "thinking": step.thought, "signature": SIGNATURE})
    if step.text:
        content.append({"type": "text", "text": step.text})
    content += [{"type": "tool_use", "id": i, "name": n, "input": given} for i, n, given in calls]
    finished = "tool_use" if calls else "end_turn"
    reasons = {"finished": finished, "refused": "refusal", "cut_off": "max_tokens"}
    return {
        "type": "message",
        "role": "assistant",
        "content": content,
        "stop_reason": reasons.get(step.stop, step.stop),
        "usage": {
            "input_tokens": usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens,
            "cache_read_input_tokens": usage.cache_read_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"thinking_tokens": usage.reasoning_tokens},
        },
    }
