"""The images that every provider takes, told by their content."""

from runs.agents.conversation import Image
from runs.agents.tools.results import ToolError

IMAGE_BYTES = 4 * 1024 * 1024
_PNG = b"\x89PNG\r\n\x1a\n"


def image_of(content: bytes) -> Image:
    if len(content) > IMAGE_BYTES:
        raise ToolError(f"The image has {len(content):,} bytes, and may have {IMAGE_BYTES:,}.")
    media_type = _media_type(content)
    if media_type is None:
        raise ToolError("This is not a PNG, JPEG or WebP image.")
    if _is_animated(content):
        raise ToolError("The image is animated, and you would see only its first frame.")
    return Image(media_type, content)


def _media_type(content: bytes) -> str | None:
    if content.startswith(_PNG):
        return "image/png"
    if content.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    return "image/webp" if content[:4] + content[8:12] == b"RIFFWEBP" else None


def _is_animated(content: bytes) -> bool:
    if not content.startswith(_PNG):
        return content[8:16] == b"WEBPVP8X" and bool(int.from_bytes(content[20:21]) & 2)
    start = len(_PNG)
    while (kind := content[start + 4 : start + 8]) not in (b"", b"IDAT", b"acTL"):
        start += int.from_bytes(content[start : start + 4]) + 12
    return kind == b"acTL"
