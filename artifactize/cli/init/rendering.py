"""Proposals as TOML, laid out as a person would write it."""

import json
from collections.abc import Iterable, Mapping, Sequence

from artifactize.cli.init.subjects import Check, Setup

_WIDTH = 100


def table(header: str, values: Mapping[str, object], comment: str = "") -> str:
    """Empty values are left out."""
    lines = [f"# {comment}"] if comment else []
    lines += [f"[{header}]"] if header else []
    lines += [_pair(key, value) for key, value in values.items() if value]
    return "".join(f"{line}\n" for line in lines)


def document(tables: Iterable[str]) -> str:
    return "\n".join(tables)


def setup_table(name: str, setup: Setup) -> str:
    values = {
        "cwd": setup.folder,
        "commands": setup.commands,
        "inputs": setup.inputs,
        "path": setup.path,
        "toolchain": setup.toolchain,
    }
    return table(f"setup.{name}", values)


def check_tables(name: str, check: Check, checks: str, setup: str, needs: Sequence[str]) -> str:
    """`checks`, `setup` and `needs` are names."""
    named = ", ".join(f"{{{each}}}" for each in needs)
    heading = {"title": check.title, "payload.instruction": named and f"It depends on {named}."}
    profile = {
        "kind": "runtime",
        "setup": setup and [setup],
        "cwd": None if check.cwd is None else check.cwd or ".",
        "cache": check.cache,
        "command": "python3",
        "args": [f"{{{checks}}}/{check.script}", *check.args],
    }
    return document([table(f"evals.{name}", heading), table(f"evals.{name}.profile", profile)])


def signoff_table(title: str, instruction: str, each: Sequence[str], comment: str = "") -> str:
    values = {
        "title": title,
        "each": each,
        "profile.kind": "human",
        "payload.instruction": instruction,
    }
    return table("evals.review", values, comment)


def _pair(key: str, value: object) -> str:
    if isinstance(value, str | bool):
        return f"{key} = {_scalar(value)}"
    items = [_scalar(item) for item in value] if isinstance(value, Iterable) else []
    if len(line := f"{key} = [{', '.join(items)}]") <= _WIDTH:
        return line
    return "\n".join([f"{key} = [", *(f"    {item}," for item in items), "]"])


def _scalar(value: object) -> str:
    # JSON's strings are TOML's, but for this one character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
