from runs.iterations.audit.events import Event
from runs.iterations.playground.forge import Forge


def sweep(forge: Forge) -> list[Event]:
    raise NotImplementedError
