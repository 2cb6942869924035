"""Deleting whatever a command left behind."""

import os
import stat

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def remove(path: str) -> None:
    """Delete what is at `path`, if anything. Links are never followed.

    Unlike `shutil.rmtree`, this copes with unreadable folders and with any depth.
    """
    try:
        mode = os.lstat(path).st_mode
    except FileNotFoundError:
        return
    if stat.S_ISDIR(mode):
        os.chmod(path, stat.S_IRWXU)
        _empty(path)
        os.rmdir(path)
    else:
        os.unlink(path)


def _empty(path: str) -> None:
    here = os.open(path, _FOLDER)
    try:
        # For each folder on the way down to `here`, the subfolders that it still has.
        levels = [_unlink_files(here)]
        while levels[0]:
            if levels[-1]:
                here = _move(here, levels[-1][-1])
                levels.append(_unlink_files(here))
            else:
                levels.pop()
                here = _move(here, "..")
                os.rmdir(levels[-1].pop(), dir_fd=here)
    finally:
        os.close(here)


def _move(folder: int, name: str) -> int:
    destination = os.open(name, _FOLDER, dir_fd=folder)
    os.close(folder)
    return destination


def _unlink_files(folder: int) -> list[str]:
    """Leave only subfolders, made accessible, and return their names."""
    subfolders = []
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            os.chmod(entry.name, stat.S_IRWXU, dir_fd=folder)
            subfolders.append(entry.name)
        else:
            os.unlink(entry.name, dir_fd=folder)
    return subfolders
