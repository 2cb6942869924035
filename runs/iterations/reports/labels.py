"""What a live variant's prompt and model are called in a report."""

import re
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import NamedTuple

from runs.iterations.manifests.manifest import Variant

_WORDS = re.compile(r".*[^\W_](?=[\W_])", re.S)


class Labels(NamedTuple):
    prompt: str
    model: str


def labels_of(variants: Sequence[Variant]) -> dict[str, Labels]:
    """By variant. Prompts that differ never share a name."""
    sharing: dict[tuple[str | None, ...], list[Variant]] = {}
    for each in variants:
        sharing.setdefault((each.system, each.prompt, each.prompt_asset_revision), []).append(each)
    groups = list(sharing.values())
    prompts: dict[str, str] = {}
    taken = set()
    for group, fallback in zip(groups, _made_up_names(groups), strict=True):
        name = group[0].prompt_asset_revision or fallback
        name = f"{name} ({group[0].id})" if name in taken else name
        taken.add(name)
        prompts |= {each.id: name for each in group}
    return {each.id: Labels(prompts[each.id], _model(each)) for each in variants}


def _made_up_names(groups: Sequence[Sequence[Variant]]) -> list[str]:
    """What the ids of each prompt's variants begin with, if that tells the prompts apart."""
    stems = [_stem(each.id for each in group) for group in groups]
    if all(stems) and len(set(stems)) == len(stems) > 1:
        return stems
    return [
        f"Prompt {number}" if group[0].system or group[0].prompt else "Default prompt"
        for number, group in enumerate(groups, 1)
    ]


def _stem(ids: Iterable[str]) -> str:
    whole_words = _WORDS.match(commonprefix([f"{id} " for id in ids]))  # noqa: RUF071
    return whole_words[0] if whole_words else ""


def _model(variant: Variant) -> str:
    route = variant.model_route or (" ".join(variant.command.argv) if variant.command else None)
    name = route or "Default model"
    return f"{name} ({variant.reasoning})" if variant.reasoning else name
