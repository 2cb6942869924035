"""What a conversation has used, against its Budget and against what the model can read."""

import json
import re
from collections.abc import Iterable, Sequence

from runs.agents.conversation import Budget, Failure, Image, Model, Part, Tool, Usage
from runs.agents.wire.dialogue import Reply
from runs.states import ErrorCode

MAX_TURNS = 100
"""Beyond those that `max_tool_calls` allows, so that a model without a budget still ends."""
MAX_OUTPUT_TOKENS = 16_384
MAX_REASONED_OUTPUT_TOKENS = 64_000
"""Providers refuse a limit above the model's own, so a large budget is not passed on whole."""
ROOM_FOR_AN_ANSWER = 1024
BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1000
SMALLEST_REAL_COUNT = 256
"""No context is this small. A lower count of input tokens is a placeholder, not a cut."""
FAR_BELOW = 0.7

# Tokenizers spend about a token or more on each of these, however the text is padded.
_WORD = re.compile(r"[A-Za-z]{1,12}|[0-9]{1,3}|[^\W\x00-\x7f]{1,6}")


class Exhausted(Failure):
    def __init__(self, message: str) -> None:
        super().__init__(ErrorCode.PROVIDER_BUDGET_EXCEEDED, message)


class Meter:
    def __init__(self, model: Model, budget: Budget) -> None:
        self._model, self._budget = model, budget
        self._turns = self._tool_calls = self._tokens = 0
        self._estimated_prompt = self._words_sent = 0

    def add_to_prompt(self, parts: Iterable[Part]) -> None:
        for part in parts:
            if isinstance(part, Image):
                self._estimated_prompt += TOKENS_PER_IMAGE
            else:
                self._estimated_prompt += _estimate(part)
                self._words_sent += len(_WORD.findall(part))

    def add_tools(self, tools: Sequence[Tool]) -> None:
        """Servers rewrite schemas as they like, so these count toward the estimate alone."""
        self._estimated_prompt += _estimate(json.dumps(tools))

    def begin_turn(self) -> None:
        if self._turns >= MAX_TURNS + (self._budget.max_tool_calls or 0):
            raise Exhausted(f"The model had not answered after {self._turns} turns.")
        self._turns += 1
        context = self._model.context_tokens
        if context and self._words_sent * FAR_BELOW > context:
            raise self._overflow(f"is longer than the {context} tokens that it can read")

    def output_limit(self) -> int | None:
        """The most that the next request may write. None leaves that to the provider."""
        if self._budget.max_tokens is None:
            return None
        if (left := self._budget.max_tokens - self._tokens) <= 0:
            raise self._out_of_tokens()
        limit = MAX_REASONED_OUTPUT_TOKENS if self._model.reasoning else MAX_OUTPUT_TOKENS
        if context := self._model.context_tokens:
            # vLLM refuses a limit that does not fit beside the prompt.
            limit = min(limit, max(context - 2 * self._estimated_prompt, ROOM_FOR_AN_ANSWER))
        return min(limit, left)

    def count_usage(self, usage: Usage | None) -> None:
        if usage:
            self._tokens += usage.input_tokens + usage.output_tokens

    def count_reply(self, reply: Reply, usage: Usage | None) -> None:
        """Raises Failure if the reply cost too much, or was written to a prompt that was cut."""
        arguments = (json.dumps(call.arguments) for call in reply.calls)
        written = sum(map(_estimate, (reply.text, *arguments)))
        if usage is None:
            self._tokens += self._estimated_prompt + written + _estimate(reply.thought)
        if self._budget.max_tokens is not None and self._tokens > self._budget.max_tokens:
            raise self._out_of_tokens()
        self._check_prompt_was_read(usage)
        self._estimated_prompt += written

    def count_tool_calls(self, count: int) -> None:
        self._tool_calls += count
        allowed = self._budget.max_tool_calls
        if allowed is not None and self._tool_calls > allowed:
            raise Exhausted(
                f"The model asked for {self._tool_calls} tool calls; max_tool_calls is {allowed}."
            )

    def _check_prompt_was_read(self, usage: Usage | None) -> None:
        context, estimated = self._model.context_tokens, self._estimated_prompt
        if (
            context
            and (usage.input_tokens + usage.output_tokens if usage else estimated) >= context
        ):
            raise self._overflow(f"and its reply filled the {context} tokens that it can read")
        if usage is None or (usage.input_tokens < SMALLEST_REAL_COUNT and not context):
            return
        # A prompt that seems too long for the context gets no benefit of the doubt.
        expected = estimated if context and estimated > context else self._words_sent
        if usage.input_tokens < expected * FAR_BELOW:
            raise self._overflow(
                f"was cut: {self._model.provider} read {usage.input_tokens} tokens "
                f"of about {estimated}"
            )

    def _overflow(self, finding: str) -> Failure:
        return Failure(
            ErrorCode.PROVIDER_ERROR,
            f"The prompt for {self._model.name} {finding}. "
            "Give the model a larger context, or less to read.",
        )

    def _out_of_tokens(self) -> Exhausted:
        return Exhausted(
            f"The model used {self._tokens} tokens; max_tokens is {self._budget.max_tokens}."
        )


def _estimate(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)
