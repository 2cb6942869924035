"""Writing `.artf` files from Python values."""

import json


def artf(name, evals=None, **keys):
    return "".join(
        f"{key} = {_toml(value)}\n"
        for key, value in {"name": name, **keys, "evals": evals or {}}.items()
    )


def command(*argv, needs=(), profile=None, **keys):
    program, *args = argv
    profile = {"kind": "runtime", "command": program, "args": args, **(profile or {})}
    return {"profile": profile, "payload": {"instruction": _naming(needs)}, **keys}


def review(*needs, backend="fake", instruction="", profile=None, **keys):
    profile = {"kind": "agent", "backend": backend, "model": "fake-1", **(profile or {})}
    payload = {"instruction": f"{instruction} {_naming(needs)}".strip()}
    return {"title": "Review", "profile": profile, "payload": payload, **keys}


def signoff(*needs, **keys):
    payload = {"instruction": _naming(needs)}
    return {"title": "Sign off", "profile": {"kind": "human"}, "payload": payload, **keys}


def _naming(artifacts):
    return " ".join(["Check it.", *(f"{{{name}}}" for name in artifacts)])


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
