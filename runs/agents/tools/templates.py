"""The arguments of a `plain` tool, in which `{name}` stands for a value from the model."""

import json
import re

from runs.agents.conversation import Json

_MARK = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


def placeholders(template: str) -> set[str]:
    return set(filter(None, _MARK.findall(template)))


def fill(template: str, values: Json) -> str:
    """One pass, so braces in a value stay as they are."""

    def replacement(mark: re.Match[str]) -> str:
        value = values[mark[1]] if mark[1] else mark[0][0]
        if isinstance(value, str):
            return value
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    return _MARK.sub(replacement, template)
