from dataclasses import dataclass


@dataclass(frozen=True)
class Golden:
    scenario: str = ""
    description: str | None = None


def read_golden(name: str, content: bytes) -> Golden:
    raise NotImplementedError
