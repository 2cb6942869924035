"""That no limit is exceeded, none is left unused, and work starts in order."""

from tests.runs.scheduling.machine.driver import HOLDS_CAPACITY
from tests.runs.scheduling.machine.model import tags_conflict


def check_capacity(driver, models, started):
    holders = driver.in_state(*HOLDS_CAPACITY)
    ready = [request for model in models for request in model.ready]
    ahead = [request for model in models for request in model.ahead]
    ready_works = {driver.obligations[request].work for request in ready}
    wanted = ready_works | {driver.obligations[request].work for request in ahead}

    for execution in driver.in_state("RUNNING", "HELD", "QUEUED"):
        assert driver.work_of(execution) in wanted, "work that nobody wants"
        assert driver.deaths[execution.execution] < 3
    for execution in driver.in_state("HELD"):
        assert driver.work_of(execution) not in ready_works, "a result is held needlessly"

    for start in started:
        others = [each for each in holders if each.execution != start.execution]
        assert _fits(driver, start.request, others, [start.worker]), "a limit is exceeded"
        assert start.request in ready or driver.spec_of(start.request).speculate, "started early"
    for model in models:
        _check_budget(driver, model.spec)
        _check_order(driver, model, started)

    firm = [each for each in holders if driver.work_of(each) in ready_works]
    for request in _unstarted(driver, ready):
        assert _has_budget(driver, driver.spec_of(request))
        assert not _fits(driver, request, holders, driver.workers), "ready work could start"
        if not driver.stopping:
            assert not _fits(driver, request, firm, driver.workers), "speculation is in the way"
    for request in _unstarted(driver, ahead):
        if not driver.stopping and _has_budget(driver, driver.spec_of(request)):
            assert not _fits(driver, request, holders, driver.workers), "speculation could start"


def _unstarted(driver, requests):
    under_way = {driver.work_of(each) for each in driver.in_state(*HOLDS_CAPACITY, "HELD")}
    return [request for request in requests if driver.obligations[request].work not in under_way]


def _on_last_try(driver, request):
    work = driver.obligations[request].work
    executions = driver.in_state(*HOLDS_CAPACITY, "QUEUED")
    return any(driver.deaths[x.execution] == 2 for x in executions if driver.work_of(x) == work)


def _fits(driver, request, holders, workers):
    """Whether it could run on one of `workers` beside `holders`."""
    own, spec = driver.obligations[request], driver.spec_of(request)
    held = [driver.obligations[each.request] for each in holders]
    if any(tags_conflict(own.mutex, each.mutex) for each in held):
        return False
    if _on_last_try(driver, request) and any(_on_last_try(driver, each.request) for each in held):
        return False
    if spec.jobs and sum(driver.spec_of(each.request) is spec for each in held) >= spec.jobs:
        return False
    workers = [worker for worker in workers if worker in driver.workers]
    if own.provider:
        calls = sum(each.provider == own.provider for each in held)
        return bool(workers) and calls < driver.provider_limits.get(own.provider, float("inf"))
    commands = [each.worker for each in holders if not driver.obligations[each.request].provider]
    return any(commands.count(worker) < driver.workers[worker] for worker in workers)


def _has_budget(driver, spec):
    return driver.runs[spec.run].executions_started != spec.max_executions


def _check_budget(driver, spec):
    starts = sum(driver.spec_of(request) is spec for request in driver.started)
    assert driver.runs[spec.run].executions_started == starts
    assert spec.max_executions is None or starts <= spec.max_executions


def _check_order(driver, model, started):
    def rank(request):
        return request not in model.ready, -model.chain(request), request

    for passed_over in _unstarted(driver, [*model.ready, *model.ahead]):
        obligation = driver.obligations[passed_over]
        if obligation.mutex or _on_last_try(driver, passed_over):
            continue
        for start in started:
            rival = driver.obligations[start.request]
            if start.request in model.requests and rival.provider == obligation.provider:
                assert rank(start.request) < rank(passed_over), "started out of order"
