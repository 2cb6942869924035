"""What a command tool printed, in either protocol. Its stderr is never passed on."""

import json
import posixpath
from base64 import b64decode

from runs.agents.conversation import Image, Json, Part
from runs.agents.tools.images import image_of
from runs.agents.tools.results import ToolError
from runs.agents.tools.text import PAGE_BYTES, as_json, excerpt
from runs.agents.tools.values import Unfit, tamed
from runs.artifacts.paths import relative
from runs.workspaces.jobs import Ending, Outputs
from runs.workspaces.logs import render

REPLY_BYTES = 8 * 1024 * 1024
_JSON_BYTES = 512 * 1024
_MOST_BLOCKS = 32


def plain_reply(ending: Ending) -> list[Part]:
    """No parts, if it printed nothing."""
    text = render(ending.stdout, len(ending.stdout)).rstrip("\n")
    if ending.exit_code:
        raise ToolError(f"The tool exited with {ending.exit_code}.", text)
    return [excerpt(text)] if text.strip() else []


def json_reply(ending: Ending) -> list[Part]:
    if ending.exit_code:
        raise ToolError(f"The tool exited with {ending.exit_code}.")
    match _parsed(ending.stdout):
        case {"isError": True, "content": [{"type": "text", "text": str(text)}]}:
            raise ToolError("The tool reports an error.", text)
        case {"content": list(blocks), **rest} if rest in ({}, {"isError": False}):
            if not 1 <= len(blocks) <= _MOST_BLOCKS:
                raise _broken(f"content takes 1 to {_MOST_BLOCKS} blocks")
            return _bounded([_part(block, ending.outputs) for block in blocks])
    raise _broken("it is not {content, isError?}, with one text block for an error")


def _parsed(stdout: bytes) -> Json:
    if len(stdout) > REPLY_BYTES:
        raise _broken(f"it has more than {REPLY_BYTES:,} bytes")
    try:
        reply = json.loads(stdout)
        return tamed(reply, 2 * REPLY_BYTES) if isinstance(reply, dict) else {}
    except (ValueError, RecursionError, Unfit):
        raise _broken("it is not JSON") from None


def _part(block: object, outputs: Outputs) -> Part:
    match block:
        case {"type": "text", "text": str(text), **rest} if not rest:
            return _within(text, PAGE_BYTES)
        case {"type": "json", "data": data, **rest} if not rest:
            return _within(as_json(data), _JSON_BYTES)
        case {"type": "image", "mimeType": claimed, "data": str(data), **rest} if not rest:
            try:
                return _image(b64decode(data, validate=True), claimed)
            except ValueError:
                raise _broken("an image's data is not base64") from None
        case {"type": "image", "mimeType": claimed, "path": str(path), **rest} if not rest:
            path = posixpath.normpath(posixpath.join(outputs.folder, path))
            if (content := outputs.files.get(relative(path, outputs.folder))) is None:
                raise _broken("an image's path is not that of a file under outputDir")
            return _image(content, claimed)
    raise _broken("a block is not text, json or image, or has other keys than its own")


def _within(text: str, most_bytes: int) -> str:
    if len(text.encode()) > most_bytes:
        raise _broken(f"a block has more than {most_bytes:,} bytes")
    return text


def _image(content: bytes, claimed: object) -> Image:
    image = image_of(content)
    if image.media_type != claimed:
        raise _broken(f"an {image.media_type} has another mimeType")
    return image


def _bounded(parts: list[Part]) -> list[Part]:
    """Many blocks can name one image, and many that each fit can flood a model together."""
    text = sum(len(part.encode()) for part in parts if isinstance(part, str))
    images = sum(len(part.content) for part in parts if isinstance(part, Image))
    if text > 2 * _JSON_BYTES or text + images > REPLY_BYTES:
        raise _broken("its blocks are too large together")
    return [
        excerpt(part, _JSON_BYTES) if isinstance(part, str) else part
        for part in parts
        if isinstance(part, Image) or part.strip()
    ]


def _broken(reason: str) -> ToolError:
    return ToolError(f"The tool's reply breaks its protocol: {reason}.")
