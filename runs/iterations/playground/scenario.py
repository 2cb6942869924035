from dataclasses import dataclass

BUILTINS = ("force_push_drill", "single_green", "three_repo_basic")


@dataclass(frozen=True)
class Scenario:
    name: str


def read_scenario(name: str, content: bytes) -> Scenario:
    raise NotImplementedError


def builtin(name: str) -> Scenario:
    raise NotImplementedError
