"""Each provider is asked for its list of models, which costs nothing and needs the key."""

import asyncio
from collections.abc import Iterator

import aiohttp

from artifactize.doctor.diagnosis import Diagnosis, ok, problem, warning
from runs.agents.conversation import Failure, Model, Wire
from runs.agents.providers import find_model
from runs.agents.wire.anthropic import VERSION
from runs.agents.wire.transport import client_for
from runs.models import Provider

_PATIENCE = aiohttp.ClientTimeout(total=10)


def providers() -> Iterator[Diagnosis]:
    if not (known := Provider.objects.known()):
        yield ok("None is registered. Only models' Evals need one: `artifactize provider add`.")
    for name, provider in known.items():
        fix_key = (
            f"Set {provider.key_env} to a valid key for each worker, and for this command."
            if provider.key_env and not provider.encrypted_key
            else "Paste a valid key under Providers in Django admin."
        )
        try:
            yield asyncio.run(_ask(find_model(name, "", None)[0], fix_key))
        except Failure as failure:
            yield problem(failure.message, fix_key)


async def _ask(model: Model, fix_key: str) -> Diagnosis:
    base, headers = model.base_url.rstrip("/"), {}
    if model.key:
        headers["authorization"] = f"Bearer {model.key}"
    if model.protocol == Wire.ANTHROPIC:
        base = f"{base.removesuffix('/v1')}/v1"
        headers |= {"anthropic-version": VERSION, "x-api-key": model.key}
    name = f"{model.provider}, at {model.base_url},"
    try:
        async with (
            client_for(model) as client,
            client.get(
                f"{base}/models", headers=headers, timeout=_PATIENCE, allow_redirects=False
            ) as answer,
        ):
            status = answer.status
    except (aiohttp.ClientError, TimeoutError) as error:
        return problem(
            f"{name} cannot be reached ({type(error).__name__}).",
            "See that it is up, and check its base URL, HTTPS_PROXY and SSL_CERT_FILE.",
        )
    if status == 401:
        return problem(f"{name} refuses the key.", fix_key)
    if status != 200:
        return warning(
            f"{name} answers {status} when asked for its models.",
            "Check its base URL and the key's rights. Some servers have no list, and still work.",
        )
    return ok(f"{name} answers.")
