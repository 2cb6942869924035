"""Projects of shapes that the main workload lacks, each at one size and at ten times that.

`python -m tests.benchmarks.shapes [--scale 0.1] [SHAPE ...]` runs some of them alone.
"""

import argparse
import os
import random
import subprocess
import sysconfig
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

from tests.benchmarks.isolation import default_server
from tests.benchmarks.timing import SETTLE_SECONDS, executions_in_last_run, processes_of
from tests.support.declarations import artf, command

MIB = 2**20
MOST_GROWTH = 12
EDITED = "edited/note.txt"
CHECK = {"check": command("true")}


def write(root, path, content):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(content.encode() if isinstance(content, str) else content)


def source_tree(root, files):
    """This Python's installed packages under git, with an ignore file in each second folder."""
    packages = Path(sysconfig.get_path("purelib"))
    sources = sorted(each for each in packages.rglob("*.py") if each.is_file())
    for number, source in enumerate(islice(cycle(sources), files)):
        copy = f"edited/{number // len(sources)}"
        path = Path(copy, source.relative_to(packages))
        if not (root / path).parent.exists() and len(path.parts) % 2:
            write(root, path.with_name(".gitignore"), "*.pyc\n/build/\n!keep.pyc\n")
            for litter in ("module.pyc", "keep.pyc", "build/out.o"):
                write(root, path.parent / litter, str(number))
        write(root, path, source.read_bytes() + f"# {copy}\n".encode())
    for number, package in enumerate(sorted(root.glob("edited/*/*/"))):
        write(package, "index.artf", artf(f"package{number}", CHECK))
    write(root, "edited/index.artf", artf("whole", CHECK))
    for arguments in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)


def many_files(root, files):
    """Artifacts of 1,000 small files, in folders of 50."""
    for number in range(files):
        write(root, f"a{number // 1000}/{number // 50}/{number}.txt", f"{number}\n" * 20)
        if not number % 1000:
            write(root, f"a{number // 1000}/index.artf", artf(f"a{number // 1000}", CHECK))
    write(root, "edited/index.artf", artf("edited", CHECK))


def one_folder(root, files):
    """One Artifact, with all its files side by side."""
    for number in range(files):
        write(root, f"edited/{number}.txt", f"{number}\n" * 20)
    write(root, "edited/index.artf", artf("edited", CHECK))


def binaries(root, mebibytes):
    """Three files share them."""
    write(root, "edited/index.artf", artf("edited", CHECK))
    for number in range(3):
        with (root / f"edited/{number}.bin").open("wb") as file:
            noise = random.Random(number).randbytes(MIB)
            file.writelines(b"%08d%b" % (each, noise[8:]) for each in range(mebibytes // 3))


def fan_in(root, artifacts):
    """One Eval names all the other Artifacts."""
    names = [f"leaf{number}" for number in range(artifacts)]
    for name in names:
        write(root, f"{name}/index.artf", artf(name, CHECK))
        write(root, f"{name}/data.txt", name)
    write(root, "edited/index.artf", artf("edited", {"check": command("true", needs=names)}))


def long_log(root, megabytes):
    script = f"yes 'a line of a very long log' | head -c {megabytes * 10**6}"
    write(root, "edited/index.artf", artf("edited", {"check": command("sh", "-c", script)}))


SHAPES = {
    source_tree: (20_000, "files"),
    many_files: (200_000, "files"),
    one_folder: (50_000, "files"),
    binaries: (900, "MiB"),
    fan_in: (5_000, "Artifacts"),
    long_log: (100, "MB"),
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    cli_mib: float
    server_mib: float


def usage_of(processes):
    """Their CPU seconds so far, and the MiB that they hold."""
    seconds = held = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
            held += process.memory_info().rss / MIB
    return seconds, held


def verify(server, folder):
    cpu_before, server_mib = usage_of(processes_of(server))
    cpu_before += sum(os.times()[2:4])
    started, cli_mib = time.perf_counter(), 0
    arguments = [*server.program, "--project", folder.name, "verify", "--all"]
    with TemporaryFile() as output:
        cli = psutil.Popen(arguments, cwd=folder, env=server.env, stdout=output, stderr=output)
        while True:
            # A sample costs milliseconds, so a short command gets few.
            cli_mib = max(cli_mib, usage_of([cli])[1])
            with suppress(psutil.TimeoutExpired):
                code = cli.wait(0.05)
                break
            server_mib = max(server_mib, usage_of(processes_of(server))[1])
        elapsed = time.perf_counter() - started
        output.seek(0)
        assert code == 0, output.read()[-2000:]
    cpu = usage_of(processes_of(server))[0] + sum(os.times()[2:4]) - cpu_before
    return Cost(elapsed, cpu, cli_mib, server_mib)


def costs_of(build, size):
    """On a server of its own, whose memory no other Project has grown."""
    with default_server() as (server, folder):
        write(folder, EDITED, "first")
        build(folder, size)
        time.sleep(SETTLE_SECONDS)
        costs = {"cold": verify(server, folder), "unchanged": verify(server, folder)}
        assert executions_in_last_run(server, folder.name) == 0
        write(folder, EDITED, "second")
        costs["one edit"] = verify(server, folder)
        executions = executions_in_last_run(server, folder.name)
        assert executions == 1, executions
    return costs


def compare(build, scale):
    size, unit = SHAPES[build]
    size = round(size * scale)
    small, large = costs_of(build, size // 10), costs_of(build, size)
    print(f"\n{build.__name__}: {size // 10:,} and {size:,} {unit}")
    print(f"{'':<10}" + "".join(f"{name:>24}" for name in Cost._fields))
    worst = 0
    for step in small:
        pairs = list(zip(small[step], large[step], strict=True))
        cells = (f"{one:.2f} {ten:.2f} ({ten / one:.1f}x)" for one, ten in pairs)
        print(f"{step:<10}" + "".join(f"{cell:>24}" for cell in cells), flush=True)
        worst = max(worst, *(ten / one for one, ten in pairs))
    return worst <= MOST_GROWTH


def shapes(server, scratch, artifacts):
    return all([compare(build, artifacts / 1000) for build in SHAPES])  # noqa: C419  # Run each.


if __name__ == "__main__":
    by_name = {build.__name__: build for build in SHAPES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", metavar="SHAPE", nargs="*", help=", ".join(by_name))
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    for name in options.names or by_name:
        compare(by_name[name], options.scale)
