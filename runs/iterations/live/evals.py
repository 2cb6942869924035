"""One of the Project's Evals on a stored Snapshot. It gives a verdict, but never a Receipt."""

import asyncio
from functools import partial
from typing import NamedTuple, NoReturn

from runs.agents.conversation import Budget, Json
from runs.agents.meter import BYTES_PER_TOKEN
from runs.agents.review.brief import brief_of, runs_commands
from runs.agents.review.prompt import SYSTEM
from runs.agents.review.task import Review as ReviewTask
from runs.agents.review.task import RunCommand, ToolJob
from runs.agents.tools.kit import Kit
from runs.agents.tools.reach import Reach
from runs.agents.tools.text import PAGE_BYTES, as_json
from runs.artifacts.evals import AGENT_TIMEOUT_MS
from runs.artifacts.model import FILE_REFERENCE, PROTECTED_CRITERIA, AgentProfile, Eval, family_of
from runs.artifacts.problems import quote
from runs.artifacts.references import references
from runs.errors import Refusal
from runs.iterations.audit.golden import Golden
from runs.iterations.live.play import Played
from runs.iterations.live.setting import Setting
from runs.iterations.live.take import Take
from runs.iterations.manifests.fixtures import Fixture
from runs.iterations.manifests.manifest import EVAL, Scenario, Variant
from runs.planning import plan_of
from runs.snapshots.folders import store_folders
from runs.snapshots.models import Snapshot
from runs.snapshots.store import Store
from runs.states import Kind
from runs.trees.tree import digest_of

INSTRUCTION = "instruction"
"""In a variant's prompt, the slot for the Eval's own."""
_A_MODEL = AgentProfile("", "", None, AGENT_TIMEOUT_MS, None, None)
_ROUTE = "backend", "model", "reasoning"
# A review only reads. The captain's rules would take `read_merge_guide` for a merge.
_GOLDEN = Golden(max_repeat=2**31, require_approval_for=(), state_steps=())


class Material(NamedTuple):
    """What a review is made from, whichever model makes it."""

    brief: Json
    criteria: Json
    inputs: Json
    budget: Budget
    identity: str
    """The same in every Snapshot in which a model would be shown the same."""


def material_of(snapshot: Snapshot, eval_id: str) -> Material:
    """A sign-off is put to a model as it would be if its kind were `agent`."""
    plan = plan_of(snapshot)
    scope = plan.select([family_of(eval_id)])  # One Scope, which is kept, serves all its files.
    declared = _for_a_model(next((each for each in scope.evals if each.id == eval_id), None))
    profile = declared.profile
    assert isinstance(profile, AgentProfile)
    # No Key is made, so no fingerprint script has to run, and no toolchain has to match one.
    printed = dict.fromkeys(scope.scripts, "")
    brief = _on_any_toolchain(brief_of(plan, scope, declared, printed))
    criteria = {key: it for key, it in scope.criteria(declared).items() if key not in _ROUTE}
    inputs = scope.covered(declared, printed)
    store_folders(Store(snapshot.project_id), scope.own_trees(declared.named))
    budget = Budget(profile.timeout_ms, profile.max_tokens, profile.max_tool_calls)
    identity = digest_of(as_json([brief, criteria, inputs, budget]).encode())
    return Material(brief, criteria, inputs, budget, identity)


class EvalPlay:
    def __init__(
        self, setting: Setting, scenario: Scenario, fixture: Fixture, variant: Variant
    ) -> None:
        seat = setting.seat_of(variant)
        assert seat
        assert scenario.review
        self._setting, self._context_tokens = setting, seat.model.context_tokens
        self._named = scenario.review.snapshot, scenario.review.eval
        self._material = material = setting.once(_material, *self._named)
        self._system = f"{SYSTEM}\n\n{variant.system}" if variant.system else SYSTEM
        self._payload = dict(material.criteria["payload"])
        if variant.prompt:
            self._payload[INSTRUCTION] = _instruction(variant, material, scenario.review.eval)

    @property
    def determinants(self) -> object:
        material = self._material
        trusted = self._setting.rights.trusted or not runs_commands(material.brief)
        return EVAL, material.identity, self._system, self._payload, self._context_tokens, trusted

    @property
    def prompt_tokens(self) -> int:
        size = self._setting.once(_bytes_sent, *self._named, self._context_tokens)
        return (size + len(f"{self._system}{self._payload}".encode())) // BYTES_PER_TOKEN

    async def play(self, take: Take) -> Played:
        material = self._material._replace(
            criteria=self._material.criteria | {"payload": self._payload}
        )
        run = partial(take.board.run_tool, self._setting.rights)
        task = await asyncio.to_thread(_task, self._setting, material, run, self._context_tokens)
        task.system = self._system
        verdict, fields, comment = await take.converse(task, material.budget)
        answer = "\n\n".join(filter(None, [verdict, comment, as_json(fields) if fields else ""]))
        return Played(take.events, answer, _GOLDEN, verdict=verdict.value)


def _material(setting: Setting, digest: str, eval_id: str) -> Material:
    snapshot = Snapshot.objects.filter(project=setting.project_id, digest=digest).first()
    if not snapshot:
        raise Refusal(f"This Project has no Snapshot {digest}.", code="unknown_snapshot")
    try:
        return material_of(snapshot, eval_id)
    except Refusal as refusal:
        where = f"{quote(eval_id)} of the Snapshot {snapshot} cannot be played."
        raise Refusal(f"{where} {refusal.detail}", code=refusal.code) from None


def _for_a_model(declared: Eval | None) -> Eval:
    if declared is None:
        raise Refusal(
            "Name ARTIFACT/EVAL, or with `each` a file that it judges, as ARTIFACT/EVAL:PATH."
        )
    if declared.id == PROTECTED_CRITERIA:
        raise Refusal("Only maintainers judge the protected criteria.")
    if declared.kind is Kind.HUMAN:
        return declared._replace(kind=Kind.AGENT, profile=_A_MODEL)
    if declared.kind is not Kind.AGENT:
        raise Refusal(f"It is a {declared.kind} Eval. Name an agent Eval or a sign-off.")
    return declared


def _on_any_toolchain(brief: Json) -> Json:
    for tool in brief["tools"]:
        if command := tool["command"]:
            setups = tuple(each._replace(toolchain=()) for each in command.setups)
            tool["command"] = command._replace(setups=setups)
    return brief


def _instruction(variant: Variant, material: Material, eval_id: str) -> str:
    text, criteria = variant.prompt or "", material.criteria
    known = [*material.brief["named"], *([FILE_REFERENCE] if "file" in criteria else [])]
    for name, start, end in reversed(references(text)):
        if name == INSTRUCTION:
            text = text[:start] + criteria["payload"].get(INSTRUCTION, "") + text[end:]
        elif name not in known:
            raise Refusal(
                f"The prompt of {quote(variant.id)} has {{{name}}}, but {eval_id} names no such "
                f"Artifact. For the Eval's own instruction, write {{{INSTRUCTION}}}."
            )
    return text


def _task(
    setting: Setting, material: Material, run: RunCommand, context_tokens: int | None
) -> ReviewTask:
    """It is told of no earlier verdict: that may be the very one that is expected."""
    brief, criteria, inputs, *_ = material
    return ReviewTask(brief, criteria, inputs, Store(setting.project_id), run, None, context_tokens)


async def _run_nothing(job: ToolJob) -> NoReturn:
    raise LookupError("A forecast uses no tool.")


def _bytes_sent(setting: Setting, digest: str, eval_id: str, context_tokens: int | None) -> int:
    """A model that was not given every file is taken to read one more page."""
    material = setting.once(_material, digest, eval_id)
    task = _task(setting, material, _run_nothing, context_tokens)
    opening = len(f"{task.opening}{task.tools}{task.answer_tool}".encode())
    reach = Reach(Kit.from_json(material.brief), material.inputs, Store(setting.project_id))
    unread = sum(entry.size for entry in reach.everything().values()) - opening
    return opening if unread <= 0 else 2 * opening + min(unread, PAGE_BYTES)
