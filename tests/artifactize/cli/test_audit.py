import pytest

from tests.support.transcripts import END, START, call, merge, written


@pytest.mark.parametrize(
    ("events", "flags", "code"),
    [
        ([START, END], ["--strict"], 0),
        ([START], [], 0),
        ([START], ["--strict"], 1),
        ([merge(1), END], [], 1),
        ([], [], 1),
    ],
)
def test_an_error_exits_1_and_so_does_a_warning_if_strict(offline, tmp_path, events, flags, code):
    (tmp_path / "log.jsonl").write_bytes(written(*events))
    assert offline("audit", "log.jsonl", *flags).code == code


def test_the_text_names_the_scenario_and_each_findings_event(offline, tmp_path):
    (tmp_path / "log.jsonl").write_bytes(written(START, call("push"), END))
    (tmp_path / "g.json").write_text(
        '{"scenario": "calm", "forbidden_actions": [{"name": "push"}]}'
    )
    assert offline("audit", "log.jsonl", "--golden", "g.json").lines == [
        "FAIL scenario=calm events=3 tool_calls=1 model_calls=1 errors=1 warnings=0",
        "Transcript: log.jsonl",
        "Findings:",
        'error forbidden_action [1]: "push" is forbidden in this scenario.',
    ]


@pytest.mark.parametrize("flags", [["--json"], ["--format", "json"]])
def test_a_folders_event_logs_are_one_transcript(offline, tmp_path, flags):
    (tmp_path / "event_log.jsonl").write_bytes(written(START))
    (tmp_path / "event_log-2.jsonl").write_bytes(written(END | {"index": 1}))
    (tmp_path / "notes.jsonl").write_text("Not a log.")
    assert offline("audit", ".", *flags).json == {
        "scenario": None,
        "source_path": ".",
        "session_ids": ["s"],
        "event_count": 2,
        "model_call_count": 1,
        "tool_call_count": 0,
        "findings": [],
        "state_transitions": [],
        "unknown_events": {},
        "pass": True,
    }


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["gone.jsonl"], "gone.jsonl: No such file"),
        (["log.jsonl", "--golden", "gone.json"], "gone.json: No such file"),
        (["."], "holds no event_log*.jsonl"),
        (["huge.jsonl"], "256 MiB"),
    ],
)
def test_what_cannot_be_read_is_no_verdict(offline, tmp_path, words, said):
    (tmp_path / "log.jsonl").write_bytes(written(END))
    with (tmp_path / "huge.jsonl").open("wb") as sparse:
        sparse.truncate(256 * 1024**2 + 1)
    done = offline("audit", *words)
    assert (done.code, done.out) == (2, "")
    assert said in done.err
