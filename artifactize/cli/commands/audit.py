import os
from pathlib import Path

from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser, text
from artifactize.cli.output import print_json, print_text
from runs.errors import Refusal
from runs.iterations.audit.events import (
    MAX_TRANSCRIPT_BYTES,
    Event,
    check_transcript_size,
    is_event_log,
    read_transcript,
)
from runs.iterations.audit.golden import MAX_GOLDEN_MIB, Golden, read_golden
from runs.iterations.audit.oracle import audit
from runs.iterations.audit.text import as_text


def declare(parser: Parser) -> None:
    parser.add_argument(
        "transcript",
        metavar="TRANSCRIPT",
        type=text,
        help="a JSON Lines file, or a folder of event_log*.jsonl files",
    )
    parser.add_argument(
        "--golden", metavar="FILE", type=text, help="what is expected (default: the general rules)"
    )
    parser.add_argument("--strict", action="store_true", help="exit 1 on a warning too")
    parser.add_argument(
        "--format", choices=("text", "json"), default="text", help="json is the same as --json"
    )
    parser.set_defaults(handler=_audit)


def _audit(options: Options) -> int:
    try:
        golden = _golden(Path(options.golden)) if options.golden else None
        events = _events(Path(options.transcript))
    except OSError as error:
        raise Refusal(f"{error.filename or options.transcript}: {error.strerror}.") from None
    report = audit(events, golden, options.transcript)
    if options.json or options.format == "json":
        print_json(report)
    else:
        print_text(as_text(report))
    passed = report["pass"] and not (options.strict and report["findings"])
    return exits.OK if passed else exits.UNSATISFIED


def _golden(path: Path) -> Golden:
    return read_golden(*_read(path, MAX_GOLDEN_MIB * 1024**2))


def _events(path: Path) -> list[Event]:
    files = [path]
    if path.is_dir():
        files = [path / name for name in os.listdir(path) if is_event_log(name)]
        if not files:
            raise Refusal(f"{path}: The folder holds no event_log*.jsonl file.")
    check_transcript_size(str(path), sum(file.stat().st_size for file in files))
    return read_transcript([_read(file, MAX_TRANSCRIPT_BYTES) for file in files])


def _read(path: Path, most: int) -> tuple[str, bytes]:
    """A pipe has no size. One byte past the limit is enough to have it refused."""
    with path.open("rb") as file:
        return str(path), file.read(most + 1)
