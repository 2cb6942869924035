"""Each denial, on the test's own files, sockets and processes, beside an unconfined control."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, closing

import psutil
import pytest

from runs.workspaces.confinement import grants, landlock
from runs.workspaces.confinement.hints import hint
from runs.workspaces.confinement.policy import Confinement, confinement_available, rules_for
from tests.runs.workspaces.attempts import refused
from tests.runs.workspaces.support import Worker

pytestmark = pytest.mark.skipif(not confinement_available(), reason=confinement_available().reason)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(tmp_path, stack):
    def start(confinement):
        worker = Worker(tmp_path / "state/workspaces", confinement=confinement)
        stack.enter_context(closing(worker.pool))
        return worker

    return start


@pytest.fixture
def listen(stack):
    def listen(family, address, kind=socket.SOCK_STREAM):
        listener = stack.enter_context(socket.socket(family, kind))
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return listener.getsockname()

    return listen


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")


def test_private_files_can_be_neither_read_nor_changed(start, tmp_path, monkeypatch):
    home = tmp_path / "home"
    write(tmp_path, "state/secret_key", "shared/data", "shared/private/key", "scratch/old")
    write(home, ".ssh/key", ".cargo/credentials.toml", ".cargo/bin/cargo", ".local/share/keys")
    write(home, ".local/bin/x", ".nvm/bin/node", ".nvm/lib/npm", "pipx/bin/ruff", "pipx/pyvenv.cfg")
    (home / "pipx/bin/ruff").chmod(0o755)
    (home / ".local/bin/ruff").symlink_to(home / "pipx/bin/ruff")
    (tmp_path / "shared/way").symlink_to(tmp_path / "state")
    monkeypatch.setenv("HOME", str(home))
    folders = home, home / ".cargo/bin", home / ".local/bin", home / ".nvm/bin"
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.defpath]))
    key, data = str(tmp_path / "state/secret_key"), str(tmp_path / "shared/data")
    policy = Confinement(
        readable=(f"{tmp_path}/shared",),
        writable=(f"{tmp_path}/scratch",),
        denied=(f"{tmp_path}/state", f"{tmp_path}/shared/private"),
    )
    confined = start(policy)
    other = confined.tree({"file": "text"}, project="blog")

    private = ".ssh/key", ".cargo/credentials.toml", ".local/share/keys"
    denied = {
        **{name: f"open('{home}/{name}')" for name in private},
        "read the state": f"open({key!r})",
        "list the state": f"os.listdir('{tmp_path}/state')",
        "write the state": f"open({key!r}, 'a')",
        "create in the state": f"open('{tmp_path}/state/new', 'w')",
        "truncate": f"os.truncate({key!r}, 0)",
        "chmod": f"os.chmod({key!r}, 0o666)",
        "chmod by a link": f"os.symlink({key!r}, 'link'), os.chmod('link', 0o666)",
        "chmod by a descriptor": f"os.chmod(os.open({data!r}, os.O_RDONLY), 0o666)",
        "set times": f"os.utime({key!r}, (0, 0))",
        "hard link": f"os.link({data!r}, 'alias')",
        "denied in a grant": f"open('{tmp_path}/shared/private/key')",
        "a link in a grant": f"open('{tmp_path}/shared/way/secret_key')",
        "write a readable grant": f"open({data!r}, 'a')",
        "read another Project": f"open('{other}/file')",
        "chmod another Project": f"os.chmod('{other}/file', 0o755)",
        "delete": f"os.unlink({key!r})",
    }
    toolchains = ".cargo/bin/cargo", ".nvm/lib/npm", ".local/bin/ruff", "pipx/pyvenv.cfg"
    allowed = {
        **{name: f"open('{home}/{name}')" for name in toolchains},
        "read a grant": f"open({data!r})",
        "write a grant": f"open('{tmp_path}/scratch/new', 'w')",
        "chmod in a grant": f"os.chmod('{tmp_path}/scratch/old', 0o600)",
    }
    assert refused(confined, denied | allowed) == set(denied)
    assert refused(start(None), denied | allowed) == set()


@pytest.mark.parametrize("abi", [landlock.SCOPES_ABI, landlock.kernel_abi()])
def test_the_database_and_other_processes_are_out_of_reach(
    start, listen, stack, tmp_path, monkeypatch, abi
):
    monkeypatch.setattr(landlock, "kernel_abi", lambda: abi)
    monkeypatch.chdir(tmp_path)  # A socket's path has to be short.
    database, index = (listen(socket.AF_INET, ("127.0.0.1", 0)) for _ in range(2))
    listen(socket.AF_UNIX, "stream")
    listen(socket.AF_UNIX, "datagram", socket.SOCK_DGRAM)
    abstract = listen(socket.AF_UNIX, "")
    bystander = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE)).pid
    there = f"os.chdir('{tmp_path}')"
    pair = "socket.socketpair(type=socket.SOCK_DGRAM)[0]"
    denied = {
        "port": f"connect(socket.AF_INET, {database})",
        "socket": f"{there}, connect(socket.AF_UNIX, 'stream')",
        "datagram": f"{there}, {pair}.sendto(b'x', 'datagram')",
        "abstract socket": f"connect(socket.AF_UNIX, {abstract})",
        "environment": f"open('/proc/{bystander}/environ').read()",
        "signal": f"os.kill({bystander}, 0)",
        "limits": f"resource.prlimit({bystander}, resource.RLIMIT_CORE, (0, 0))",
    }
    allowed = {"network": f"connect(socket.AF_INET, {index})", "pair": "socket.socketpair()"}
    optional = {  # A kernel may lack these.
        "multipath": f"connect(socket.AF_INET, {database}, socket.IPPROTO_MPTCP)",
        "fast open": f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, {database})",
        "attribute": f"os.setxattr('{tmp_path}', 'user.note', b'x')",
    }
    attempts = denied | allowed | optional
    confined = start(Confinement(closed_ports=(database[1],)))
    assert refused(confined, attempts) == {*denied, *optional}
    assert refused(start(None), attempts) <= set(optional)


def test_a_command_has_no_capability_and_no_hold_on_its_launcher(start):
    def attempts(worker):
        spawner = int(worker.run("echo $PPID").log)
        launcher = psutil.Process(spawner).ppid()
        return {
            "worker's environment": f"open('/proc/{os.getpid()}/environ').read()",
            "signal the launcher": f"os.kill({launcher}, 0)",
            "the spawner's descriptors": f"os.readlink('/proc/{spawner}/fd/0')",
        }

    confined, control = start(Confinement()), start(None)
    assert refused(confined, attempts(confined)) == set(attempts(confined))
    assert refused(control, attempts(control)) == set()
    assert confined.run("grep CapPrm /proc/self/status").log.split() == ["CapPrm:", "0" * 16]


def test_everyday_work_inside_the_workspace_is_unhindered(worker):
    script = f"""set -e; umask 077; echo x > a; chmod 754 a; touch -d @1000 a; ln -s a link
        touch -h -d @2000 link; mkdir sub; cp -p a sub/b; tar -cf "$TMPDIR/t.tar" sub link
        cd "$HOME"; tar -xpf "$TMPDIR/t.tar"; ln sub/b c; mv c "$ARTIFACTIZE_OUTPUT_DIR"
        stat -c '%a %Y' sub/b link > /dev/stdout; chmod 600 absent 2> /dev/null || ls /etc > listed
        {sys.executable} -S -c 'import multiprocessing; multiprocessing.Lock()'"""
    ending = worker.run(script)
    assert (ending.exit_code, ending.log) == (0, "754 1000\n777 2000\n")


def test_settings_that_only_the_workers_user_may_read_are_hidden(tmp_path, monkeypatch):
    write(tmp_path, "hosts", "shadow", "ssl/certs/ca", "ssl/private/key")
    for name, mode in {"hosts": 0o644, "shadow": 0o600, "ssl/private": 0o700}.items():
        (tmp_path / name).chmod(mode)
    monkeypatch.setattr(grants, "_SETTINGS", str(tmp_path))
    made = grants.Grants(rules_for(Confinement())._replace(system=[str(tmp_path)]), "/workspace")
    readable = {path for path, rights in made.paths if rights == landlock.READ}
    assert readable == {f"{tmp_path}/hosts", f"{tmp_path}/ssl/certs"}


def test_a_file_that_is_replaced_beside_a_denied_one_stays_readable(start, tmp_path):
    write(tmp_path, "settings/hosts", "settings/shadow", "new")
    worker = start(Confinement((f"{tmp_path}/settings",), denied=(f"{tmp_path}/settings/shadow",)))
    assert worker.run(f"cat {tmp_path}/settings/hosts").log == "text"
    (tmp_path / "new").replace(tmp_path / "settings/hosts")
    assert worker.run(f"cat {tmp_path}/settings/hosts").log == "text"

    log = worker.run(f"cat {tmp_path}/settings/shadow").log
    assert f"confined, which may be why this one was denied {tmp_path}/settings/shadow. " in log


@pytest.mark.parametrize(
    ("log", "failed", "named"),
    [
        ("/usr/bin/python: can't open '/srv/a.py': Permission denied", True, "denied /srv/a.py."),
        ("Error: EACCES: permission denied, mkdir '/tmp/x'", False, "denied /tmp/x."),
        ("PermissionError: [Errno 13] Permission denied", True, "a socket or a port"),
        ("PermissionError: [Errno 13] Permission denied", False, None),
        ("sh: /workspace/tree/run: Permission denied", True, None),
        ("/srv/a.py: No such file or directory", True, None),
    ],
)
def test_only_a_denial_outside_the_workspace_gets_a_hint(log, failed, named):
    found = hint(log, "/workspace", failed=failed)
    assert named in found if named else not found


def test_an_older_landlock_counts_as_unavailable(monkeypatch):
    monkeypatch.setattr(landlock, "kernel_abi", lambda: landlock.SCOPES_ABI - 1)
    availability = confinement_available.__wrapped__()
    assert not availability
    assert "Linux 6.12" in availability.reason
