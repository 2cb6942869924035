"""From a declaration's `backend` and `model` to something that can be called."""

import os

from runs.agents.conversation import Failure, Model, Wire
from runs.models import ModelTerms, Provider
from runs.projects.secrets import decrypt
from runs.redaction import never_log
from runs.states import ErrorCode

HOW_TO_ADD = (
    "An admin can add one with `artifactize provider add`, or start the server with "
    "OPENAI_API_KEY or ANTHROPIC_API_KEY."
)


def find_model(
    backend: str, name: str, reasoning: str | None, *, keyed: bool = True
) -> tuple[Model, ModelTerms | None]:
    """Read anew for each review, so that an admin's change needs no restart."""
    known = Provider.objects.known()
    if (provider := known.get(backend)) is None:
        others = f"The known ones are: {', '.join(sorted(known))}." if known else "None is known."
        cause = f'There is no provider "{backend}". {others} {HOW_TO_ADD}'
        raise Failure(ErrorCode.PREPARATION_FAILED, cause)
    terms = ModelTerms.objects.filter(provider=backend, model=name).first()
    model = Model(
        provider=backend,
        protocol=Wire(provider.protocol),
        base_url=provider.base_url,
        name=name,
        key=_key_of(provider) if keyed else "",
        reasoning=reasoning,
        context_tokens=terms.context_tokens if terms else None,
        max_tokens_field=provider.max_tokens_field,
        max_concurrent=provider.max_concurrent,
    )
    return model, terms


def _key_of(provider: Provider) -> str:
    if provider.encrypted_key:
        key = decrypt(provider.encrypted_key)
        cause = "was stored under another secret key. An admin has to paste it again"
    elif provider.key_env:
        key = os.environ.get(provider.key_env)
        cause = f"is missing: the worker has no {provider.key_env}"
    else:
        return ""
    if not key:
        raise Failure(ErrorCode.AUTHENTICATION, f"The key of {provider} {cause}.")
    never_log(key := key.strip())
    return key
