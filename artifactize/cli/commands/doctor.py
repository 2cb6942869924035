from artifactize import state
from artifactize.cli import exits
from artifactize.cli.arguments import Options, Parser
from artifactize.cli.output import GREEN, RED, YELLOW, Styled, dim, print_json, say
from artifactize.doctor.diagnosis import Diagnosis, Health
from artifactize.doctor.examination import examine
from artifactize.server.setup import migrate, unmigrated

_COLOURS = {Health.OK: GREEN, Health.WARNING: YELLOW, Health.PROBLEM: RED}


def declare(parser: Parser) -> None:
    add = parser.add_argument
    add("--deep", action="store_true", help="also read every file in storage, and all of SQLite")
    add(
        "--adopt",
        action="store_true",
        help="first make this host's secret key and storage the installation's, after a loss",
    )
    parser.handle_with(_doctor)


def _doctor(options: Options) -> int:
    folder = state.state_folder(options.state_dir)
    if options.adopt:
        _adopt(folder)
    found = []
    for check, diagnosis in examine(folder, deep=options.deep):
        found.append({"check": check, **diagnosis._asdict()})
        if not options.json:
            _show(check, diagnosis)
    healthy = all(each["health"] != Health.PROBLEM for each in found)
    if options.json:
        print_json({"healthy": healthy, "checks": found})
    return exits.OK if healthy else exits.UNSATISFIED


def _adopt(folder: str) -> None:
    with unmigrated(folder):
        from artifactize.hosts.agreement import adopt

        migrate()
        adopt()


def _show(check: str, diagnosis: Diagnosis) -> None:
    health = Styled(f"{diagnosis.health:<9}", _COLOURS[diagnosis.health])
    say(health, f"{check:<13}", diagnosis.detail)
    if diagnosis.fix:
        say(" " * 22, dim("Fix: "), diagnosis.fix)
