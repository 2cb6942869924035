"""The answer of a review: how it is asked for, and which ones hold."""

from typing import NamedTuple

from runs.agents.conversation import Json, Objections, Tool
from runs.agents.review.brief import ANSWER_TOOL
from runs.agents.tools.portable import portable
from runs.agents.tools.text import as_json, clipped
from runs.agents.tools.values import Unfit, tamed
from runs.artifacts.problems import quote
from runs.artifacts.schemas import result_errors
from runs.states import Verdict

_RATIONALE = "rationale"
_ANSWER_BYTES = 256_000
_COMMENT_BYTES = 16_000


class Judgment(NamedTuple):
    verdict: Verdict
    fields: Json
    comment: str


class Form:
    """One flat object for both verdicts, since providers refuse alternatives at the root."""

    def __init__(self, criteria: Json) -> None:
        self._schemas: dict[Verdict, Json] = {
            Verdict.GREEN: criteria["pass_schema"] or {},
            Verdict.RED: criteria["fail_schema"] or {},
        }
        self._names = {key: set(each.get("properties", ())) for key, each in self._schemas.items()}
        self._takes_rationale = not any(_RATIONALE in names for names in self._names.values())

    def tool(self) -> Tool:
        properties: Json = {}
        if self._takes_rationale:
            properties[_RATIONALE] = {"type": "string", "description": "Why, in a few sentences."}
        properties["verdict"] = {"type": "string", "enum": [each.value for each in Verdict]}
        green, red = (portable(self._schemas[each])["properties"] for each in Verdict)
        for name in sorted(green.keys() | red.keys()):
            if name in green and name in red:
                same = green[name] == red[name]
                properties[name] = green[name] if same else {"anyOf": [green[name], red[name]]}
            else:
                verdict, field = ("GREEN", green[name]) if name in green else ("RED", red[name])
                description = f"Only with {verdict}. {field.get('description', '')}".strip()
                properties[name] = field | {"description": description}
        schema = {"type": "object", "properties": properties, "required": ["verdict"]}
        return Tool(ANSWER_TOOL, "Give your verdict. This ends the review.", schema)

    def explanation(self) -> str:
        """For the prompt: some servers enforce a tool's schema without showing it to the model."""
        lines = [f"Call {ANSWER_TOOL} with one flat JSON object:", '- "verdict": "GREEN" or "RED".']
        if self._takes_rationale:
            lines.append(f'- "{_RATIONALE}": why, in a few sentences. With RED, say what to fix.')
        for verdict, schema in self._schemas.items():
            if self._names[verdict]:
                lines.append(f"- With {verdict}, the fields of this schema: {as_json(schema)}")
        lines.append("Add no other field.")
        if any(self._names.values()):
            lines.append("Each field is your own statement. Give a const field only if it is true.")
        return "\n".join(lines)

    def judgment(self, answer: Json) -> Judgment:
        """Raises Objections."""
        try:
            fields = tamed(answer, _ANSWER_BYTES)
        except Unfit as error:
            raise Objections([str(error)]) from None
        word = fields.pop("verdict", None)
        if word not in tuple(Verdict):
            raise Objections(['"verdict": This must be exactly "GREEN" or "RED".'])
        verdict = Verdict(word)
        comment = fields.pop(_RATIONALE, None) if self._takes_rationale else None
        foreign = set.union(*self._names.values()) - self._names[verdict]
        # Offered both verdicts' fields, many models give the other's as empty.
        fields = {k: v for k, v in fields.items() if k not in foreign or v not in (None, "", [])}
        errors = result_errors(self._schemas[verdict], fields)
        for name in sorted(foreign & fields.keys()):
            errors[name] = f"This belongs to the other verdict. Is {verdict} what you mean?"
        if not isinstance(comment, str | None):
            errors[_RATIONALE] = "This must be a string."
        if errors:
            causes = [f"{quote(name)}: {why}" if name else why for name, why in errors.items()]
            raise Objections(causes)
        return Judgment(verdict, fields, _shortened((comment or "").strip()))


def _shortened(comment: str) -> str:
    kept = clipped(comment, _COMMENT_BYTES)
    return kept if kept == comment else f"{kept}…"
