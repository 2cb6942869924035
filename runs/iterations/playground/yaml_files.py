"""YAML read as the JSON that it stands for."""

import json
from typing import Any

import yaml

from runs.agents import strict_json
from runs.artifacts.problems import quote
from runs.errors import LimitExceeded, Refusal
from runs.iterations.audit.documents import read_text

_MOST_EXPANDED = 4 * 1024**2
_TAG = "tag:yaml.org,2002:"


def read_yaml(name: str, content: bytes) -> Any:
    try:
        if (root := yaml.compose(read_text(name, content), yaml.SafeLoader)) is None:
            return None
        _prepare(name, root)
        return strict_json.loads(json.dumps(yaml.SafeLoader("").construct_document(root)))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal(f"{name}:{line}: This is not valid YAML: {error.problem}.") from None
    except RecursionError:
        raise Refusal(f"{name}: This YAML is nested too deeply.") from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError) as error:
        raise Refusal(f"{name}: This YAML cannot be used: {quote(str(error))}.") from None


def _prepare(name: str, root: yaml.Node) -> None:
    """Keep times and keys as text. Refuse a repeated key, and aliases that multiply."""
    size, waiting = 0, [root]
    while waiting:
        node = waiting.pop()
        if (size := size + 1 + len(node.value)) > _MOST_EXPANDED:
            raise LimitExceeded(f"{name}: With its aliases written out, this is past 4 MiB.")
        if isinstance(node, yaml.MappingNode):
            _prepare_keys(name, node)
            waiting += (part for pair in node.value for part in pair)
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif node.tag == f"{_TAG}timestamp":
            node.tag = f"{_TAG}str"


def _prepare_keys(name: str, mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}merge":
            if key.value in seen:
                line = key.start_mark.line + 1
                raise Refusal(f"{name}:{line}: The key {quote(key.value)} is repeated.")
            seen.add(key.value)
            key.tag = f"{_TAG}str"
