"""What the OpenAPI document says of errors, which no route declares for itself."""

from typing import Any

from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema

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


class DocumentedAPI(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        document = super().get_openapi_schema(**options)
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        document["components"]["schemas"]["Error"] = _ERROR
        document["components"]["responses"] = {
            str(status): {"description": meaning, "content": content}
            for status, meaning in (_MEANINGS | _OF_RANGES).items()
        }
        for operations in document["paths"].values():
            for operation in operations.values():
                responses = operation["responses"]
                for status in _MEANINGS | (_OF_RANGES if 206 in responses else {}):
                    responses[status] = {"$ref": f"#/components/responses/{status}"}
        return document
