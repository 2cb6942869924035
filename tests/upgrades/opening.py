"""What the maker of the samples shares with their test."""

from pathlib import Path

SAMPLES = Path(__file__).with_name("samples")
PROJECT = "handbook"


def asked(api, method, path, **body):
    answer = api.request(method, path, json=body if method != "GET" else None)
    assert answer.is_success, f"{method} {path}: {answer.text}"
    return answer.json()
