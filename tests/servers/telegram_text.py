"""Telegram's treatment of text: UTF-16 offsets, automatic entities, HTML and pings."""

import html
import re
from itertools import accumulate

from tests.servers.base import Refusal

MAX_ENTITIES = 100
AUTOMATIC = {
    "mention": re.compile(r"(?<!\w)@[A-Za-z0-9_]{4,32}(?!\w)"),
    "bot_command": re.compile(r"(?<![\w/<>])/[A-Za-z0-9_]{1,64}(@[A-Za-z0-9_]{3,32})?(?![\w/<>])"),
}
TAGS = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("s", "strike", "del"), "strikethrough"),
    **dict.fromkeys(("span", "tg-spoiler"), "spoiler"),
    "a": "text_link",
    "code": "code",
    "pre": "pre",
    "blockquote": "blockquote",
}
TAG = re.compile(r"""<(/?)([\w-]+)((?:\s+[\w-]+(?:=(?:"[^"]*"|'[^']*'|[\w.-]+))?)*)\s*>""")
ESCAPE = re.compile(r"&(?:lt|gt|amp|quot|#\d+|#x[0-9a-fA-F]+);")


def bad_request(reason):
    return Refusal(400, f"Bad Request: {reason}")


def utf16_length(text):
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def covered(text, entity):
    start, end = entity["offset"], entity["offset"] + entity["length"]
    units = text.encode("utf-16-le", "surrogatepass")
    return units[2 * start : 2 * end].decode("utf-16-le", "surrogatepass")


def with_automatic_entities(text, entities=()):
    """Add the mentions and commands that Telegram links by itself, except within code."""
    code = [entity for entity in entities if entity["type"] in ("code", "pre")]
    found = list(entities)
    for kind, pattern in AUTOMATIC.items():
        for match in pattern.finditer(text):
            start, length = utf16_length(text[: match.start()]), len(match[0])
            if not any(-length < start - e["offset"] < e["length"] for e in code):
                found.append({"type": kind, "offset": start, "length": length})
    return sorted(found, key=lambda entity: entity["offset"])


def render(source, parse_mode, entities):
    """Turn what a bot sent into the text and entities that people see."""
    text, entities = source, entities or []
    if parse_mode:
        if parse_mode.lower() != "html":
            raise bad_request("unsupported parse_mode (TelegramServer reads only HTML)")
        text, entities = _parse_html(source)
    _check_entities(text, entities)
    trimmed = text.strip()
    shift, size = utf16_length(text) - utf16_length(text.lstrip()), utf16_length(trimmed)
    kept = []
    # Entities past the limit are dropped without a word, and so protect nothing.
    for entity in [e for e in entities if e["type"] not in AUTOMATIC][:MAX_ENTITIES]:
        start = max(entity["offset"] - shift, 0)
        end = min(entity["offset"] + entity["length"] - shift, size)
        if end > start:
            kept.append(entity | {"offset": start, "length": end - start})
    return trimmed, with_automatic_entities(trimmed, kept)


def pings(text, entities):
    """Whom the text notifies: `@username` in lower case, or the id of a linked user."""
    found = set()
    for entity in entities:
        if entity["type"] == "mention":
            found.add(covered(text, entity).lower())
        elif entity["type"] == "text_mention":
            found.add(entity["user"]["id"])
        elif link := re.fullmatch(r"tg://user\?id=(\d+)", entity.get("url", "")):
            found.add(int(link[1]))
    return found


def _check_entities(text, entities):
    boundaries = {0, *accumulate(map(utf16_length, text))} if entities else set()
    for entity in entities:
        if not {entity["offset"], entity["offset"] + entity["length"]} <= boundaries:
            raise bad_request(f"entity {entity} splits a UTF-16 symbol or ends after the text")


def _parse_html(source):
    text, entities, opened, position = "", [], [], 0
    while (start := source.find("<", position)) >= 0:
        text += _unescape(source[position:start])
        tag = TAG.match(source, start)
        if not tag or (name := tag[2].lower()) not in TAGS:
            raise bad_request(f"can't parse entities: unsupported tag at offset {start}")
        position = tag.end()
        if not tag[1]:
            opened.append((name, _open_entity(name, tag[3], utf16_length(text))))
            continue
        if not opened or opened[-1][0] != name:
            raise bad_request(f"can't parse entities: unmatched end tag at offset {start}")
        entity = opened.pop()[1]
        if entity["type"] != "text_link" or entity["url"]:
            entities.append(entity | {"length": utf16_length(text) - entity["offset"]})
    if opened:
        raise bad_request(f"can't parse entities: can't find end tag for {opened[-1][0]!r}")
    return text + _unescape(source[position:]), entities


def _open_entity(name, attributes, offset):
    if name == "span" and "tg-spoiler" not in attributes:
        raise bad_request("can't parse entities: tag span must have class tg-spoiler")
    entity = {"type": TAGS[name], "offset": offset}
    if name == "a":
        href = re.search(r"""href=(["'])(.*?)\1""", attributes)
        entity["url"] = _unescape(href[2]) if href else ""
    return entity


def _unescape(text):
    return ESCAPE.sub(lambda match: html.unescape(match[0]), text)
