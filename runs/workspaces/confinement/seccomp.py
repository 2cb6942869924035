"""A seccomp filter for what Landlock cannot deny."""

import ctypes
import errno
import os
import socket
import struct
from collections.abc import Iterator

from runs.workspaces.confinement.kernel import call

MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
"""Their AUDIT_ARCH values, in the order of the numbers below."""
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "add_key": (248, 217),
    "chmod": (90, None),
    "chown": (92, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "io_uring_setup": (425, 425),
    "ioctl": (16, 29),
    "keyctl": (250, 219),
    "lchown": (94, None),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "prlimit64": (302, 261),
    "removexattr": (197, 14),
    "removexattrat": (466, 466),
    "request_key": (249, 218),
    "seccomp": (317, 277),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "sendto": (44, 206),
    "setxattr": (188, 5),
    "setxattrat": (463, 463),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}
_FIRST_UNKNOWN = 469
"""From file_setattr on, calls look as if the kernel were too old for them. So do x32's."""

_LOAD, _AND, _EQUALS, _AT_LEAST, _HAS_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_ALLOW, _ASK_BROKER, _FAIL, _KILL = 0x7FFF0000, 0x7FC00000, 0x00050000, 0x80000000
_SET_MODE_FILTER = 1
_NEW_LISTENER, _WAIT_KILLABLE_RECV = 1 << 3, 1 << 5
_MSG_FASTOPEN = 0x20000000
_IPPROTO_SMC, _IPPROTO_MPTCP = 256, 262
_AF_NETLINK = 16
_FS_IOC_SETFLAGS, _FS_IOC_FSSETXATTR = 0x40086602, 0x401C5820

Instruction = tuple[int, int, int, int]
"""An operation, how many to skip if it holds, how many if not, and its operand."""


def numbers() -> dict[str, int]:
    column = list(MACHINES).index(os.uname().machine)
    return {name: number for name, row in _NUMBERS.items() if (number := row[column])}


def install(brokered: list[str], *, unix_sockets: bool) -> int:
    """Filter this process and its descendants. Returns where the brokered calls arrive."""
    program = [
        (_LOAD, 0, 0, 4),
        (_EQUALS, 1, 0, MACHINES[os.uname().machine]),
        _return(_KILL),
        (_LOAD, 0, 0, 0),
        (_AT_LEAST, 0, 1, _FIRST_UNKNOWN),
        _return(_FAIL | errno.ENOSYS),
    ]
    known = numbers()
    for names, rule in _rules(brokered, unix_sockets):
        for name in known.keys() & names:
            program += [(_EQUALS, 0, len(rule), known[name]), *rule]
    program.append(_return(_ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    flags = _NEW_LISTENER | _WAIT_KILLABLE_RECV
    return call("syscall", known["seccomp"], _SET_MODE_FILTER, flags, header)


def _rules(
    brokered: list[str], unix_sockets: bool
) -> Iterator[tuple[list[str], list[Instruction]]]:
    allow, refuse = _return(_ALLOW), _return(_FAIL | errno.EACCES)
    unsupported = _return(_FAIL | errno.EOPNOTSUPP)
    yield brokered, [_return(_ASK_BROKER)]
    # Success, with nothing done: run by root, tar gives up on an owner that it cannot set.
    yield ["chown", "fchown", "lchown", "fchownat"], [_return(_FAIL | 0)]
    # An access list is an extended attribute, and would do what chmod does.
    yield [name for name in _NUMBERS if "xattr" in name], [unsupported]
    attributes = _when(_FS_IOC_SETFLAGS, unsupported) + _when(_FS_IOC_FSSETXATTR, unsupported)
    yield ["ioctl"], [_argument(1), *attributes, allow]
    # io_uring would go round this filter, and the user's keyring outlives a command.
    yield ["io_uring_setup", "add_key", "request_key", "keyctl"], [_return(_FAIL | errno.ENOSYS)]
    yield ["prlimit64"], [_argument(0), *_when(0, allow), _return(_FAIL | errno.EPERM)]

    # Fast Open, MPTCP and SMC all reach a TCP port without the check that Landlock makes.
    for names, flags in ((["sendmsg"], 2), (["sendto", "sendmmsg"], 3)):
        yield names, [_argument(flags), (_HAS_BIT, 0, 1, _MSG_FASTOPEN), unsupported, allow]
    no_protocol = _return(_FAIL | errno.EPROTONOSUPPORT)
    sockets = [_argument(2), *_when(_IPPROTO_MPTCP, no_protocol), *_when(_IPPROTO_SMC, no_protocol)]
    sockets += [_argument(0), *_when(socket.AF_UNIX, allow if unix_sockets else refuse)]
    for family in (socket.AF_INET, socket.AF_INET6, _AF_NETLINK):
        sockets += _when(family, allow)
    yield ["socket"], [*sockets, _return(_FAIL | errno.EAFNOSUPPORT)]
    if not unix_sockets:  # One of a pair of datagram sockets can still send to any path.
        connected = _when(socket.SOCK_STREAM, allow) + _when(socket.SOCK_SEQPACKET, allow)
        yield ["socketpair"], [_argument(1), (_AND, 0, 0, 0xF), *connected, refuse]


def _argument(index: int) -> Instruction:
    """Its lower half, which is all of an int."""
    return _LOAD, 0, 0, 16 + 8 * index


def _when(value: int, outcome: Instruction) -> list[Instruction]:
    return [(_EQUALS, 0, 1, value), outcome]


def _return(action: int) -> Instruction:
    return _RETURN, 0, 0, action
