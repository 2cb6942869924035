"""Markdown as HTML. The HTML in it stays text, and it loads nothing from outside its Snapshot."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from html import escape, unescape
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from runs.viewers.characters import UNDECODED, visible, visible_prose

_PARSER = MarkdownIt("js-default")  # CommonMark with tables and strikethrough, without HTML.
_FRONT_MATTER = re.compile(r"---\r?\n.*?\n---\r?\n", re.DOTALL)
_OUTSIDE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_FOLLOWED = re.compile(r"https?://|mailto:", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_WORD = re.compile(r"[^\W\d_]+")
_ADDRESS = re.compile(r"(?<=\])\([^\s()]{1,200}\)|(?<=^```)\w{1,12}\r?$", re.MULTILINE)
"""Also a code block's language."""
_BLOCKS = {"paragraph_open", "heading_open", "tr_open", "fence", "code_block", "hr"}


class TooIntricate(ValueError):
    """It would be many times larger as HTML than it is."""


class Addresses(NamedTuple):
    """Of a path in the document's Snapshot."""

    page: Callable[[str], str]
    raw: Callable[[str], str]


def rendered(text: str, path: str, addresses: Addresses | None, changed: Sequence[int] = ()) -> str:
    """Blocks that hold one of the `changed` lines, given as sorted indexes, are marked."""
    text, html = UNDECODED.sub("\ufffd", text.removeprefix("\ufeff")), ""
    if front := _FRONT_MATTER.match(text):
        html = _preformatted(front[0].replace("\r\n", "\n"))
        text = "\n" * front[0].count("\n") + text[front.end() :]
    tokens = _parsed(text)
    for at, token in enumerate(tokens):
        if token.type in _BLOCKS and token.map:
            start, end = token.map
            if bisect_left(changed, start) < bisect_left(changed, end):
                # The paragraphs of a tight list have no tags of their own.
                (tokens[at - 1] if token.hidden else token).attrSet("class", "changed")
        if style := token.attrs.pop("style", None):  # The portal's policy forbids inline styles.
            token.attrSet("class", str(style).replace("text-align:", "to-"))
        for child in token.children or ():
            _localise(child, path, addresses)
    return html + _Renderer().render(tokens, _PARSER.options, {})


def hides_words(text: str, html: str) -> bool:
    """As a comment, a surplus cell or an image's description does. Addresses do not count."""
    shown = unescape(_TAG.sub(" ", html))
    return bool(Counter(_WORD.findall(_ADDRESS.sub("", text))) - Counter(_WORD.findall(shown)))


def _parsed(text: str) -> list[Token]:
    """Tables fill their short rows, and references repeat their address: both can multiply."""
    blocks = [block.splitlines() or [""] for block in re.split(r"\n\r?\n", text)]
    cells = sum(len(lines) * max(line.count("|") for line in lines) for lines in blocks)
    if cells > len(text) + 1000:
        raise TooIntricate
    tokens = _PARSER.parse(text)
    inline = (child for token in tokens for child in token.children or ())
    if sum(len(str(value)) for child in inline for value in child.attrs.values()) > 20 * len(text):
        raise TooIntricate
    return tokens


def _localise(token: Token, path: str, addresses: Addresses | None) -> None:
    if token.type == "link_open":
        target = str(token.attrs.pop("href"))
        if _FOLLOWED.match(target):
            token.attrs |= {"href": target, "rel": "noreferrer nofollow"}
        elif addresses and (inside := _resolved(target, path)):
            token.attrs["href"] = addresses.page(inside)
    elif token.type == "image":
        target = str(token.attrs["src"])
        if addresses and (inside := _resolved(target, path)):
            token.meta["address"] = addresses.raw(inside)
        elif target.startswith("data:image/"):
            token.meta["address"] = target


def _resolved(target: str, path: str) -> str | None:
    relative = unquote(re.split("[?#]", target)[0])
    if not relative or _OUTSIDE.match(target):
        return None
    inside = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative)).lstrip("/")
    return None if inside.split("/")[0] in ("", ".", "..") else inside


def _preformatted(text: str, attributes: str = "") -> str:
    return f"<pre{attributes}><code>{visible(text)}</code></pre>"


class _Renderer(RendererHTML):
    def text(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return visible_prose(tokens[idx].content)

    def code_inline(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return f"<code>{visible(tokens[idx].content)}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return _preformatted(tokens[idx].content, self.renderAttrs(tokens[idx]))

    def code_block(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        return self.fence(tokens, idx)

    def image(self, tokens: Sequence[Token], idx: int, *_: object) -> str:
        token = tokens[idx]
        if address := token.meta.get("address"):
            return f'<img src="{escape(address)}" alt="{escape(token.content)}" loading="lazy">'
        told = f"Image not loaded: {token.content} ({token.attrs['src']})"
        return f'<span class="unloaded">{visible_prose(told)}</span>'
