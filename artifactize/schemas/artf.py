"""`.artf` declarations."""

from artifactize.schemas import words as w
from runs.artifacts import evals, views
from runs.artifacts.declarations import SCRIPT_TIMEOUT_MS
from runs.artifacts.model import Json
from runs.artifacts.surroundings import LABEL, SURROUNDINGS
from runs.artifacts.tables import MAX_ITEMS
from runs.convergence.rules import settings as panel
from runs.convergence.rules.findings import Severity
from runs.states import Kind

_COMMAND = {
    "command": w.said("A name on PATH, or a path. There is no shell.", w.NONBLANK),
    "args": w.said("{name} and {name}/PATH stand for an Artifact's path.", w.array(w.TEXT)),
}
_AROUND = {
    "setup": w.said(
        "The setups of artifactize.toml that it needs, in order.", w.distinct(w.A_NAME)
    ),
    "secrets": w.SECRETS,
    "cache": w.said("Folders to keep between Runs, from cwd.", w.distinct(w.PATH)),
    "runs_on": w.said("A worker's label.", w.TEXT | {"pattern": f"^{LABEL.pattern}$"}),
}
_RUNTIME = _COMMAND | {
    "cwd": w.said("From the project's root. By default, this file's folder.", w.PATH_OR_DOT),
    "env": w.said("Variables, taken literally.", w.named(w.TEXT, w.VARIABLE)),
    "timeout_ms": w.timeout(evals.RUNTIME_TIMEOUT_MS),
}
_AGENT = {
    "backend": w.said("The name of a provider that is registered on the server.", w.A_NAME),
    "model": w.said("The provider's name for the model.", w.NONBLANK),
    "reasoning": w.said("The reasoning effort to ask for.", w.NONBLANK),
    "max_tokens": w.said("A review's budget of tokens.", w.whole(evals.MAX_BUDGET)),
    "max_tool_calls": w.said("A review's budget of tool calls.", w.whole(evals.MAX_BUDGET)),
    "timeout_ms": w.timeout(evals.AGENT_TIMEOUT_MS),
}
_MODELS = w.array(w.TEXT | {"pattern": "./."}) | {"maxItems": panel.MOST_SEATS}
_SEATS = w.whole(panel.MOST_SEATS)
_PANEL = {
    "red_at": w.said("The least severity that makes it RED.", w.choice(Severity), "medium"),
    "adversarial": w.said("Whether adversaries vote on Findings.", w.FLAG),
    "vote_threshold": w.said(
        'The share of votes that a Finding needs, such as 0.7 or "2/3".',
        {"type": ["number", "string"], "minimum": 0, "maximum": 1},
    ),
    "max_rounds": w.said("How many rounds there may be.", w.whole(panel.MOST_ROUNDS)),
    "producers_per_item": w.said("How many models examine each item.", _SEATS),
    "adversaries_per_finding": w.said("How many models vote on each Finding.", _SEATS),
    "producer_models": w.said("Each as PROVIDER/MODEL.", _MODELS),
    "adversary_models": w.said("Each as PROVIDER/MODEL.", _MODELS),
    "producer_prompt": w.said("It must hold {item}.", w.TEXT | {"pattern": r"\{item\}"}),
    "adversary_prompt": w.said("It must hold {finding}.", w.TEXT | {"pattern": r"\{finding\}"}),
    "max_calls": w.said("A budget of model calls.", w.whole(panel.MOST_CALLS)),
    "max_cost_usd": w.said(
        "A budget in US dollars.",
        {"type": ["number", "string"], "exclusiveMinimum": 0, "maximum": panel.MOST_COST_USD},
    ),
}
_HUMAN = {
    "reviewers": w.said(
        "Who may sign: usernames, @GROUP or @maintainers.", w.distinct(w.NONBLANK, 1)
    ),
    "approvals": w.said("How many different people must approve.", w.whole(MAX_ITEMS), 1),
}


def _profile(kind: Kind, description: str, keys: Json, *required: str) -> Json:
    own = {"kind": w.said(description, w.choice([kind]))}
    around = {key: _AROUND[key] for key in SURROUNDINGS[kind]}
    return w.table(own | keys | around, ["kind", *required])


def _for_kinds(*kinds: Kind, then: Json) -> Json:
    profile = {"required": ["kind"], "properties": {"kind": w.choice(kinds)}}
    return {"if": {"required": ["profile"], "properties": {"profile": profile}}, "then": then}


def _builtin(names: Json, **more: Json) -> Json:
    builtin = w.said("A tool that needs no command.", w.choice(names))
    return w.table(
        {"builtin": builtin, "args": _COMMAND["args"], **_DESCRIBED, **more}, ["builtin"]
    )


_PROFILES = w.either(
    _profile(Kind.RUNTIME, "A command. Exit code 0 is GREEN.", _RUNTIME, "command"),
    _profile(Kind.AGENT, "A model's review.", _AGENT, "backend", "model"),
    _profile(Kind.CONVERGE, "An adversarial panel of models.", _AGENT | _PANEL, "backend", "model"),
    _profile(Kind.HUMAN, "A person's sign-off.", _HUMAN),
)
_A_PROFILE = {"allOf": [{"$ref": "#/definitions/profile"}]}
_INSTRUCTION = w.said("What to judge. {name} makes that Artifact an input.", w.NONBLANK)
_EVAL = w.table(
    {
        "title": w.said("For display. It is not in the Key.", w.NONBLANK),
        "profile": w.said("Who judges.", _A_PROFILE),
        "payload": w.said(
            "All of it is in the Key.", w.ANY_TABLE | {"properties": {"instruction": _INSTRUCTION}}
        ),
        "each": w.said("Patterns for files to judge one at a time, as {file}.", w.patterns(1)),
        "profile_variants": w.said("Whole profiles for --profile NAME.", w.named(_A_PROFILE)),
        "pass_schema": w.said("A JSON Schema for the fields of a GREEN.", w.ANY_TABLE),
        "fail_schema": w.said("A JSON Schema for the fields of a RED.", w.ANY_TABLE),
        "mutex": w.said("Evals with a tag in common never run together.", w.distinct(w.NONBLANK)),
        **_AROUND,
    },
    ["profile"],
) | {
    "allOf": [
        _for_kinds(
            Kind.AGENT,
            Kind.HUMAN,
            then={
                "required": ["title", "payload"],
                "properties": {"payload": {"required": ["instruction"]}},
            },
        ),
        *(
            _for_kinds(kind, then={"propertyNames": {"not": w.choice(refused)}})
            for kind, taken in SURROUNDINGS.items()
            if (refused := [key for key in _AROUND if key not in taken])
        ),
    ]
}

_DESCRIBED = {"description": w.said("What the tool is for.", w.NONBLANK)}
_READS = {"execution_paths": w.said("Further paths that it may read.", w.distinct(w.PATH))}
_TOOL = _COMMAND | _DESCRIBED | {"timeout_ms": w.timeout()}
_AGENT_COMMAND = w.table(
    {
        **_TOOL,
        **_READS,
        "protocol": w.said("How it is given a call.", w.choice(["json", "plain"])),
        "input_schema": w.said("A JSON Schema for a call.", w.ANY_TABLE),
        "session": w.said("One of views.agent_sessions.", w.A_NAME),
    },
    ["command", "description", "protocol"],
)
_HUMAN_KIND = w.said("Whether it prints something or opens it.", w.choice(["output", "launch"]))
_HUMAN_COMMAND = w.table(_TOOL | {"kind": _HUMAN_KIND}, ["command", "description", "kind"])
_STEP = w.table(_COMMAND | _READS, ["command"])
_SESSION = w.table(
    {"start": w.said("Run before its tools.", _STEP), "stop": w.said("Run after them.", _STEP)},
    ["start", "stop"],
)
_VIEWS = {
    "agent_tools": w.said(
        "What a model may call.", w.named(w.either(_builtin(views.AGENT_BUILTINS), _AGENT_COMMAND))
    ),
    "human_tools": w.said(
        "What a reviewer may call.",
        w.named(w.either(_builtin(views.HUMAN_BUILTINS, kind=_HUMAN_KIND), _HUMAN_COMMAND)),
    ),
    "agent_sessions": w.said("What a model's tools need running.", w.named(_SESSION)),
}

_SCRIPT = _COMMAND | {
    "files": w.said("Paths that must exist. They are not hashed.", w.distinct(w.PATH_OR_DOT)),
    "timeout_ms": w.timeout(SCRIPT_TIMEOUT_MS),
}
_FILES = {
    "files": w.said("Cover only these.", w.distinct(w.PATH_OR_DOT, 1)),
    "ignore": w.said("Cover all but these gitignore patterns.", w.distinct(w.NONBLANK)),
}
_FINGERPRINT = w.either(
    {"const": False},
    w.table(_FILES),
    w.table({"script": w.said("Cover only what this prints.", w.table(_SCRIPT, ["command"]))}),
)
_ARTIFACT = {
    "name": w.said("Unique in the project.", w.A_NAME),
    "evals": w.said("Its checks, each with the id ARTIFACT/NAME.", w.named(_EVAL)),
    "basis": w.said("Accepted without review. It cannot have evals.", w.FLAG, False),
    "parts": w.said("Artifacts besides those nested in its folder.", w.distinct(w.A_NAME, 1)),
    "select": w.said("What an aspect holds, from this file's folder.", w.distinct(w.PATH, 1)),
    "fingerprint": w.said("What decides reuse. By default, all its files.", _FINGERPRINT),
    "views": w.said("The tools through which it is looked at.", w.table(_VIEWS)),
    "tags": w.said("For display.", w.distinct(w.NONBLANK)),
}

SCHEMA = w.document(
    "An Artifact's declaration",
    w.table(_ARTIFACT, ["name"])
    | {
        "if": {"required": ["basis"], "properties": {"basis": {"const": True}}},
        "then": {"properties": {"evals": {"maxProperties": 0}}},
        "definitions": {"profile": _PROFILES},
    },
)
