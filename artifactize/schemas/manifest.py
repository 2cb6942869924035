"""An Iteration's manifest, in TOML or JSON."""

from collections.abc import Mapping

from artifactize.schemas import words as w
from runs.artifacts.model import Json
from runs.iterations.cases.datasets import ROLES
from runs.iterations.manifests import live
from runs.iterations.manifests.declared import MAX_SWEEPS, SOURCES
from runs.iterations.manifests.keys import LARGEST_NUMBER
from runs.iterations.manifests.manifest import CONCURRENCY, MANIFEST_TYPE, MAX_CELLS, Review


def _table(keys: Mapping[str, Json], *required: str) -> Json:
    """A key may have `-` for `_`, and in JSON null stands for one that is left out."""
    spelt = {
        spelling: schema if key in required else _or_null(schema)
        for key, schema in keys.items()
        for spelling in _spellings(key)
    }
    return w.table(spelt, required)


def _spellings(key: str) -> list[str]:
    return list(dict.fromkeys([key, key[0] + key[1:].replace("_", "-")]))


def _has(*keys: str) -> Json:
    """Any of them."""
    given = {"not": {"type": "null"}}
    spelt = [spelling for key in keys for spelling in _spellings(key)]
    return w.either(*({"required": [key], "properties": {key: given}} for key in spelt))


def _or_null(schema: Json) -> Json:
    notes = {key: schema[key] for key in ("description", "default") if key in schema}
    rules = {key: value for key, value in schema.items() if key not in notes}
    return notes | w.either(rules, {"type": "null"})


_COUNT = w.whole(LARGEST_NUMBER, least=0)
_AMOUNT = {"type": "number", "minimum": 0, "maximum": LARGEST_NUMBER}
_LABEL = w.said("A label, for reports.", w.TEXT)
_ROUTE = w.said("PROVIDER/MODEL.", w.TEXT | {"pattern": "./."})
_REASONING = w.said("The reasoning effort to ask for.", w.NONBLANK)
_METADATA = w.said("Anything. It is copied into the report.", w.ANY_TABLE)
_ID = w.said("Its name in reports. A diff pairs cells by it.", w.TEXT)
_PROMPT = w.either(w.NONBLANK, _table({"file": w.said("Holds the text.", w.NONBLANK)}, "file"))
_EXPECTATION = _table(
    {
        "contains": w.said("Text that the answer must hold.", w.NONBLANK),
        "not_contains": w.said("Text that the answer must not hold.", w.NONBLANK),
        "equals": w.said("The whole answer.", w.NONBLANK),
        "regex": w.said("A pattern that the answer must match.", w.NONBLANK),
        "json_schema": w.said(
            "The answer is JSON that fits this.", w.either(w.ANY_TABLE, w.NONBLANK)
        ),
        "rubric": w.said("What the judge must find true of the answer.", w.NONBLANK),
    }
)
_EXPECT = w.said("What each answer must satisfy.", w.array(_EXPECTATION | {"minProperties": 1}))
_KINDS = w.either(
    w.choice(["replay", "mock", "live"]),
    w.TEXT | {"pattern": r"^\s*([Rr][Ee][Pp][Ll][Aa][Yy]|[Mm][Oo][Cc][Kk]|[Ll][Ii][Vv][Ee])?\s*$"},
)
_BACKEND = {
    "kind": w.said("Replay a transcript, sweep a playground, or ask a model now.", _KINDS),
    "path": w.said("A transcript, or a playground's file or folder.", w.TEXT),
    "scenario": w.said("The name of a built-in playground.", w.TEXT),
}
_LIVE = w.said("For all of its scenarios.", _table({"kind": _BACKEND["kind"]}))
_SCENARIO = {
    "id": _ID,
    "description": _LABEL,
    "backend": w.said("Where its transcript comes from.", _table(_BACKEND)),
    "metadata": _METADATA,
    "input": w.said("What a live case asks: the slot {input}.", w.NONBLANK),
    "columns": w.said("Values for further slots.", w.ANY_TABLE),
    "expect": _EXPECT,
    "eval": w.said("One of the Project's Evals, as ARTIFACT/EVAL.", w.TEXT | {"pattern": "./."}),
    "snapshot": w.said("The Snapshot that it judges.", w.TEXT | {"pattern": "^[0-9a-f]{64}$"}),
    "expected_verdict": w.said("The verdict that it should get.", w.choice(["GREEN", "RED"])),
}
_HEADERS = dict.fromkeys(ROLES, w.said("The header of the column with this role.", w.TEXT))
_DATASET = {
    "path": w.said("A CSV, JSON Lines or .xlsx file. Each row is a live case.", w.NONBLANK),
    "sheet": w.said("A workbook's sheet.", w.TEXT),
    "header_row": w.said("The number of the row that has the headers.", w.whole(2**20)),
    "limit": w.said("Play only this many rows.", w.whole(MAX_CELLS)),
    "columns": w.said("For roles whose columns have other names.", _table(_HEADERS)),
    "backend": _LIVE,
    "expect": _EXPECT,
}
_VARIANT = {
    "id": _ID,
    "model_route": w.said("PROVIDER/MODEL. In a replay or a mock, only a label.", w.TEXT),
    **dict.fromkeys(["timeout_tier", "package_revision", "prompt_asset_revision"], _LABEL),
    "max_cost_usd": w.said("An inclusive limit on a cell.", _AMOUNT),
    **dict.fromkeys(
        ["max_model_calls", "max_tool_calls", "max_latency_ms", "timeout_ms"],
        w.said("An inclusive limit on a cell.", _COUNT),
    ),
    "max_sweeps": w.said("How often a playground may be swept.", w.whole(MAX_SWEEPS, 0), 1),
    "watch_backoff_ms": w.said("The wait between sweeps.", _COUNT),
    "metadata": _METADATA,
    "system": w.said("The system prompt, with {slots}.", _PROMPT),
    "prompt": w.said("The prompt, with {slots}.", _PROMPT, "{input}"),
    "reasoning": _REASONING,
    "command": w.said(
        "Your own agent: its program and arguments.", w.either(w.NONBLANK, w.array(w.TEXT, 1))
    ),
    "files": w.said("Further paths that the command needs.", w.distinct(w.NONBLANK)),
    "secrets": w.SECRETS,
    "_located": w.said("Written into reports, and ignored here.", {}),
}
_BUDGET = {
    "max_cost_usd": w.said("In US dollars.", _AMOUNT),
    "max_wallclock_ms": w.said("In milliseconds.", _COUNT),
    "max_runs": w.said("In cells.", _COUNT),
}
_JUDGE = w.either(
    _ROUTE, _table({"model_route": _ROUTE, "reasoning": _REASONING}) | _has("model_route")
)
_REVIEW = {"if": _has(*Review._fields), "then": {"allOf": list(map(_has, Review._fields))}}
_MANIFEST = {
    "_type": w.said("Written into reports.", w.choice([MANIFEST_TYPE, ""])),
    "version": w.said("Of this format.", w.whole(1, least=0), 1),
    "id": w.said("By default, its name.", w.TEXT),
    "name": _LABEL,
    "description": _LABEL,
    "base_dir": w.said("Where paths start. By default, the manifest's folder.", w.TEXT),
    "artifact_root": w.said("The default of --out.", w.TEXT),
    "scenarios": w.said(
        "Each is played under every variant.", w.array(_table(_SCENARIO) | _REVIEW)
    ),
    "datasets": w.said("Tables of live cases.", w.array(_table(_DATASET, "path"))),
    "variants": w.said("What is compared.", w.array(_table(_VARIANT))),
    "budget": w.said("Limits on the whole Iteration.", _table(_BUDGET)),
    "metadata": _METADATA,
    "backend": _LIVE,
    "concurrency": w.said("Live samples at once.", w.whole(live.MAX_CONCURRENCY), CONCURRENCY),
    "repeats": w.said("Samples for each live cell.", w.whole(live.MAX_REPEATS), 1),
    "min_pass_rate": w.said("The share that must pass, such as 0.9.", _AMOUNT | {"maximum": 1}),
    "judge": w.said("The model that applies rubrics.", _JUDGE),
}

SCHEMA = w.document(
    "An Iteration's manifest",
    _table(_MANIFEST)
    | w.either(*({"required": [key], "properties": {key: w.array({}, 1)}} for key in SOURCES)),
)
