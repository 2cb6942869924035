"""`artifactize.toml`."""

from artifactize.schemas import words as w
from runs.artifacts.setups import SETUP_TIMEOUT_MS
from runs.artifacts.tables import MAX_ITEMS

_LINES = w.array(w.either(w.NONBLANK, w.array(w.TEXT, 1))) | {"maxItems": MAX_ITEMS}
_SETUP = w.table(
    {
        "commands": w.said("Each is a line for `sh -e`, or an array of literal words.", _LINES),
        "cwd": w.said("Where the commands run, from the project's root.", w.PATH_OR_DOT, "."),
        "inputs": w.said("Patterns for the files that it reads. Each must match.", w.patterns()),
        "path": w.said(
            "Folders within cwd for the front of PATH, from the root.", w.distinct(w.PATH)
        ),
        "toolchain": w.said("Commands that print versions, which join the Keys.", _LINES),
        "secrets": w.SECRETS,
        "timeout_ms": w.timeout(SETUP_TIMEOUT_MS),
    }
) | w.either(
    *(
        {"required": [key], "properties": {key: {"minItems": 1}}}
        for key in ("commands", "toolchain")
    )
)

SCHEMA = w.document(
    "artifactize.toml",
    w.table(
        {
            "project": w.said("The Project. By default, the folder's name.", w.NONBLANK),
            "protect": w.said("Patterns for the files that count as criteria.", w.patterns()),
            "setup": w.said("What to install before the Evals that name it.", w.named(_SETUP)),
        }
    ),
)
