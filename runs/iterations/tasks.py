from datetime import datetime


def recover(at: datetime) -> None: ...


def hand_back(worker_id: str) -> None: ...
