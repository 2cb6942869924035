from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from artifactize.schemas.catalogue import NAMES, schema_named


@require_safe
def schema(request: HttpRequest, name: str) -> JsonResponse:
    """An editor has no session, and one in a browser asks from another origin."""
    if name not in NAMES:
        raise Http404
    headers = {"Access-Control-Allow-Origin": "*"}
    return JsonResponse(schema_named(name), headers=headers, json_dumps_params={"indent": 2})
