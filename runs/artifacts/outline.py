"""A plan as JSON, for `config graph`."""

from runs.artifacts.model import Artifact, Eval, FilesFingerprint, Json, ScriptFingerprint
from runs.artifacts.plan import Plan


def outline(plan: Plan) -> Json:
    """Edges lead from a whole to its part, and from an Eval's Artifact to its input."""
    artifacts = [plan.artifacts[name] for name in sorted(plan.artifacts)]
    parts = [
        {"from": whole.name, "to": part, "kind": "part", "eval": None}
        for whole in artifacts
        for part in whole.parts
    ]
    inputs = [
        {"from": each.artifact, "to": name, "kind": "input", "eval": each.id}
        for each in plan.evals.values()
        for name in each.inputs
    ]
    return {
        "snapshot": plan.root,
        "artifacts": [_artifact(artifact) for artifact in artifacts],
        "evals": [_eval(each) for each in plan.evals.values()],
        "edges": parts + inputs,
    }


def _artifact(artifact: Artifact) -> Json:
    forms = {FilesFingerprint: "files", ScriptFingerprint: "script"}
    return {
        "name": artifact.name,
        "kind": artifact.kind,
        "path": artifact.path or ".",
        "declared_in": artifact.declared_in,
        "tags": list(artifact.tags),
        "basis": artifact.basis,
        "fingerprint": forms[type(artifact.fingerprint)] if artifact.fingerprint else None,
        "select": list(artifact.select),
        "parts": list(artifact.parts),
        "evals": list(artifact.evals),
    }


def _eval(each: Eval) -> Json:
    return {
        "id": each.id,
        "artifact": each.artifact,
        "title": each.title,
        "kind": each.kind.value,
        "inputs": list(each.inputs),
        "loose_paths": list(each.loose_paths),
        "each": list(each.each),
        "setup": [setup.name for setup in each.setups],
        "mutex": list(each.mutex),
        "variants": list(each.variants),
    }
