from runs.iterations.playground.scenario import Scenario


class Forge:
    name: str

    @classmethod
    def from_scenario(cls, scenario: Scenario) -> "Forge":
        raise NotImplementedError

    @classmethod
    def from_state(cls, name: str, content: bytes) -> "Forge":
        raise NotImplementedError

    def files(self) -> dict[str, bytes]:
        raise NotImplementedError
