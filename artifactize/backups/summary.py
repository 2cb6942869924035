"""What `backup` and `restore` tell of a file."""

from pathlib import Path
from typing import Any

import msgspec

from artifactize.backups.archive import Manifest

MOST_LISTED = 20


def summary(path: Path, manifest: Manifest) -> dict[str, Any]:
    return {
        "file": str(path),
        "bytes": path.stat().st_size,
        "made_at": manifest.made_at.isoformat(),
        "version": manifest.version,
        "database": manifest.database,
        "rows": manifest.rows,
        "large_files": len(manifest.files),
        "whole": manifest.is_whole,
        "losses": msgspec.to_builtins(manifest.losses),
        "unreadable_secrets": manifest.unreadable_secrets,
    }


def contents(manifest: Manifest) -> str:
    files = len(manifest.files)
    return (
        f"{manifest.rows:,} rows and {files:,} large file{'s' * (files != 1)}, as of "
        f"{manifest.made_at:%Y-%m-%d %H:%M:%S} UTC"
    )


def shortfalls(manifest: Manifest) -> list[str]:
    lines = []
    if losses := manifest.losses:
        lines.append("It has everything but these files, which its server could not read:")
        lines += [f"  {each.project}  {each.digest}  {each.cause}" for each in losses[:MOST_LISTED]]
        if len(losses) > MOST_LISTED:
            lines.append(f"  and {len(losses) - MOST_LISTED:,} more, which --json lists.")
    if count := manifest.unreadable_secrets:
        lines.append(
            f"Its secret key does not decrypt {count:,} of its secrets. "
            "Back up with the server's own key, or set those secrets again."
        )
    return lines
