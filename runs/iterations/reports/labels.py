"""What a live variant's prompt and model are called in a report."""

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from runs.iterations.manifests.manifest import Variant


class Labels(NamedTuple):
    prompt: str
    model: str


def labels_of(variants: Iterable[Variant]) -> dict[str, Labels]:
    """By variant. Prompts that differ never share a name."""
    prompts: dict[tuple[str | None, ...], str] = {}
    taken, numbers, labels = set(), count(1), {}
    for variant in variants:
        key = variant.system, variant.prompt, variant.prompt_asset_revision
        if key not in prompts:
            name = key[2] or (f"Prompt {next(numbers)}" if any(key) else "Default prompt")
            prompts[key] = f"{name} ({variant.id})" if name in taken else name
            taken.add(prompts[key])
        labels[variant.id] = Labels(prompts[key], _model(variant))
    return labels


def _model(variant: Variant) -> str:
    route = variant.model_route or (" ".join(variant.command.argv) if variant.command else None)
    name = route or "Default model"
    return f"{name} ({variant.reasoning})" if variant.reasoning else name
