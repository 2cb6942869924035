"""Reads the `[evals.NAME]` tables of a declaration."""

import re

from runs.artifacts.forms import form_faults
from runs.artifacts.globs import read_globs
from runs.artifacts.model import AgentProfile, Eval, HumanProfile, Json, Profile, RuntimeProfile
from runs.artifacts.panels import PANEL_KEYS, read_panel
from runs.artifacts.paths import a_path_or_dot
from runs.artifacts.problems import quote
from runs.artifacts.schemas import result_schema_faults, schema_faults
from runs.artifacts.surroundings import NOT_FOR_THIS_KIND, SURROUNDINGS, read_surroundings
from runs.artifacts.tables import MAX_ITEMS, Table, a_name, a_variable, any_text, one_line, one_of
from runs.states import Kind

RUNTIME_TIMEOUT_MS = 600_000
AGENT_TIMEOUT_MS = 240_000
MAX_BUDGET = 2**53 - 1
_LONGEST_TAG = 200
_HUMAN_ONLY = dict.fromkeys(("reviewers", "approvals"), "This belongs in a human profile.")
_MISPLACED = {**NOT_FOR_THIS_KIND, **_HUMAN_ONLY, "each": "This belongs beside profile, not in it."}
_KEYS = ("title", "profile", "payload", "profile_variants", "pass_schema", "fail_schema", "mutex")
_RUNTIME_KEYS = ("kind", "command", "args", "cwd", "env", "timeout_ms")
_AGENT_KEYS = "kind", "backend", "model", "reasoning", "timeout_ms", "max_tokens", "max_tool_calls"
_RETIRED = _HUMAN_ONLY | {
    "gate": "gate was removed in 0.16.0; remove it. A Human sign-off never holds up other evals.",
    "id": "An eval is named by its table. Remove id and write [evals.NAME].",
    "instruction": "Write payload.instruction instead.",
    "red_at": "red_at belongs in the profile of a converge eval. For any other, remove it, say in "
    "payload.instruction what makes the verdict RED, and describe the findings in fail_schema.",
}
_DEPENDENCY_EVAL = (
    'kind = "dependency" and depends_on belong to an earlier format. Remove this eval. To wait '
    "for an Artifact, write {name} in the payload.instruction of the eval that needs it; to "
    'require it without waiting, list it in parts = ["name"].'
)
_a_kind = one_of(*Kind)


def read_eval(artifact: str, name: str, table: Table) -> Eval:
    table.require("profile")
    profile_table = table.table("profile")
    kind = _read_kind(profile_table) if profile_table else None
    table.allow((*_KEYS, "each", *SURROUNDINGS[kind or Kind.RUNTIME]), _RETIRED | NOT_FOR_THIS_KIND)
    shared = read_surroundings(table, kind or Kind.RUNTIME)
    if table.data.get("each") == []:
        table.fault("List at least one pattern, or remove the key.", "each")
    payload = table.table("payload")
    if kind in (Kind.AGENT, Kind.HUMAN):
        table.require("title")
        if payload:
            payload.require("instruction")
        elif "payload" not in table.data:
            table.fault("This key is required.", "payload", "instruction")
    if kind is Kind.HUMAN and table.data.get("mutex"):
        table.fault("Only runtime, agent and converge evals take a mutex.", "mutex")
    return Eval(
        id=f"{artifact}/{name}",
        artifact=artifact,
        title=table.text("title") or name,
        kind=kind or Kind.HUMAN,
        instruction=(payload.text("instruction") if payload else None) or "",
        payload=payload.data if payload else {},
        mutex=table.distinct("mutex", _a_tag),
        pass_schema=_read_schema(table, "pass_schema", kind),
        fail_schema=_read_schema(table, "fail_schema", kind),
        profile=(
            _read_profile(profile_table, kind, shared) if profile_table and kind else HumanProfile()
        ),
        variants=_read_variants(table, kind, shared),
        each=read_globs(table, "each"),
    )


def _read_kind(profile: Table) -> Kind | None:
    profile.require("kind")
    if profile.data.get("kind") == "dependency":
        profile.fault(_DEPENDENCY_EVAL, "kind")
        return None
    kind = profile.text("kind", _a_kind)
    return Kind(kind) if kind else None


def _read_variants(table: Table, kind: Kind | None, shared: Json) -> dict[str, Profile]:
    variants = {}
    for name, variant in table.named_tables("profile_variants"):
        if variant_kind := _read_kind(variant):
            variants[name] = _read_profile(
                variant, variant_kind, shared if variant_kind is kind else {}
            )
            if kind and variant_kind is not kind:
                variant.fault(f'A variant must be of its profile\'s kind, "{kind}".', "kind")
    if len(variants) > MAX_ITEMS:
        table.fault(f"An eval may have {MAX_ITEMS} variants at most.", "profile_variants")
    return variants


def _read_profile(table: Table, kind: Kind, shared: Json) -> Profile:
    around = shared | read_surroundings(table, kind)
    match kind:
        case Kind.RUNTIME:
            return _read_runtime_profile(table, around)
        case Kind.AGENT:
            table.allow((*_AGENT_KEYS, *SURROUNDINGS[kind]), _MISPLACED)
            return _read_agent_profile(table, around)
        case Kind.CONVERGE:
            table.allow((*_AGENT_KEYS, *PANEL_KEYS, *SURROUNDINGS[kind]), _MISPLACED)
            return read_panel(table, _read_agent_profile(table, around))
        case Kind.HUMAN:
            return _read_human_profile(table)


def _read_human_profile(table: Table) -> HumanProfile:
    table.allow(("kind", "reviewers", "approvals"), _MISPLACED)
    reviewers = table.distinct("reviewers", _a_reviewer, may_be_empty=False)
    approvals = table.count("approvals", MAX_ITEMS) or 1
    if 0 < len(reviewers) < approvals and not any(name.startswith("@") for name in reviewers):
        message = f"Each approval is another person's, and reviewers lists {len(reviewers)}."
        table.fault(message, "approvals")
    return HumanProfile(tuple(sorted(reviewers)), approvals)


def _a_reviewer(text: str) -> str | None:
    if text == "@" or text != text.strip() or (text[:1] != "@" and re.search(r"[\s,]", text)):
        return f"{quote(text)} is not one username, @GROUP or @maintainers."
    return one_line(text)


def _read_runtime_profile(table: Table, around: Json) -> RuntimeProfile:
    table.allow((*_RUNTIME_KEYS, *SURROUNDINGS[Kind.RUNTIME]), _MISPLACED)
    table.require("command")
    cwd = table.text("cwd", a_path_or_dot)
    env = table.table("env")
    profile = RuntimeProfile(
        command=table.text("command", one_line) or "",
        args=table.texts("args"),
        timeout_ms=table.timeout(RUNTIME_TIMEOUT_MS),
        cwd="" if cwd == "." else cwd,
        env=_read_env(env) if env else (),
        **around,
    )
    for name in sorted(dict(profile.env).keys() & profile.secrets):
        table.fault("This is also in secrets. Remove one of the two.", "env", name)
    return profile


def _read_env(env: Table) -> tuple[tuple[str, str], ...]:
    for name in env.data:
        if message := a_variable(name):
            env.fault(message, name)
    return tuple((name, env.text(name, any_text) or "") for name in sorted(env.data))


def _read_agent_profile(table: Table, around: Json) -> AgentProfile:
    table.require("backend", "model")
    return AgentProfile(
        backend=table.text("backend", a_name) or "",
        model=table.text("model", one_line) or "",
        reasoning=table.text("reasoning", one_line),
        timeout_ms=table.timeout(AGENT_TIMEOUT_MS),
        max_tokens=table.count("max_tokens", MAX_BUDGET),
        max_tool_calls=table.count("max_tool_calls", MAX_BUDGET),
        **around,
    )


def _read_schema(table: Table, key: str, kind: Kind | None) -> Json | None:
    schema = table.value(key, dict)
    if schema is not None and kind is Kind.CONVERGE:
        table.fault("A converge eval's result is its Findings. Remove this key.", key)
    elif schema is not None:
        faults = list(schema_faults(schema) or result_schema_faults(schema))
        if not faults and kind is Kind.HUMAN:
            faults = list(form_faults(schema))
        for fault in faults:
            table.fault(fault.message, key, *fault.key)
    return schema


def _a_tag(tag: str) -> str | None:
    if len(tag) > _LONGEST_TAG:
        return f"A mutex tag may have {_LONGEST_TAG} characters at most."
    return one_line(tag)
