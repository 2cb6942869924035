"""What ninja's OpenAPI document lacks: errors, and schemas that have the same name."""

import json
from typing import Any

from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation

_ERROR = {
    "title": "Error",
    "description": "Some codes add members, such as `problems`.",
    "type": "object",
    "required": ["code", "detail"],
    "properties": {
        "code": {"type": "string", "description": "Stable, for programs."},
        "detail": {"type": "string", "description": "For people."},
    },
}
_MEANINGS = {
    400: "The body or the query cannot be read.",
    401: "The token is missing, unknown or revoked.",
    403: "The role or the token does not allow it.",
    404: "It is absent, or in a Project that the token does not reach.",
    409: "It does not fit the state that things are in.",
    413: "It is past the limit that `detail` names.",
    422: "The input is not valid.",
    429: "The token is bad, and so were many others from this address. See Retry-After.",
    500: "A fault of the server.",
    503: "It needs a worker, or stored content, that is not there.",
}
_OF_RANGES = {416: "The Range is outside the file."}


class Document(OpenAPISchema):
    def operation_details(self, operation: Operation) -> dict[str, Any]:
        """Left alone, an Iteration's `Status` would silently replace a Convergence's."""
        known, self.schemas = self.schemas, {}
        details = super().operation_details(operation)
        for status in _MEANINGS | (_OF_RANGES if 206 in details["responses"] else {}):
            details["responses"][status] = {"$ref": f"#/components/responses/{status}"}
        group = "".join(operation.tags or ())
        own = self.schemas
        taken = {name: group + name for name in own if known.get(name, own[name]) != own[name]}
        text = json.dumps([details, {taken.get(name, name): own[name] for name in own}])
        for name, other in taken.items():
            text = text.replace(f'/schemas/{name}"', f'/schemas/{other}"')
        renamed: list[dict[str, Any]] = json.loads(text)
        details, own = renamed
        self.schemas = known | own
        return details

    def get_components(self) -> dict[str, Any]:
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        self.schemas["Error"] = _ERROR
        responses = {
            str(status): {"description": meaning, "content": content}
            for status, meaning in (_MEANINGS | _OF_RANGES).items()
        }
        return super().get_components() | {"responses": responses}


class DocumentedAPI(NinjaAPI):
    def get_openapi_schema(
        self, *, path_prefix: str | None = None, path_params: dict[str, Any] | None = None
    ) -> OpenAPISchema:
        return Document(self, path_prefix or self.get_root_path(path_params or {}))
