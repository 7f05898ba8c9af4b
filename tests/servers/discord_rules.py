"""What Discord refuses in a message or a list of commands, and whom a message pings."""

import re

from tests.servers.base import Refusal
from tests.servers.discord_objects import Permission, user_ids

MAX_CONTENT_CODE_POINTS = 2000
MAX_FILE_BYTES = 10 * 2**20
SUBCOMMAND, SUBCOMMAND_GROUP = 1, 2
LOCALES = frozenset(
    re.findall(
        r"\S+",
        "en-US en-GB es-ES es-419 pt-BR sv-SE zh-CN zh-TW id da de fr hr it lt hu nl no pl ro fi "
        "vi tr cs el bg ru uk hi th ja ko",
    )
)


def require(condition, problem):
    if not condition:
        raise Refusal(400, f"Invalid Form Body: {problem}", code=50035)


def check_message(body, files, may_be_empty=False):
    content = body.get("content") or ""
    embeds = body.get("embeds") or []
    rows = body.get("components") or []
    require(len(content) <= MAX_CONTENT_CODE_POINTS, "content must be 2000 or fewer in length")
    require(not re.search("[\ud800-\udfff]", content), "content holds a lone surrogate")
    if not (may_be_empty or content.strip() or embeds or rows or files):
        raise Refusal(400, "Cannot send an empty message", code=50006)
    require(len(files) <= 10, "more than 10 files")
    if any(len(file.data) > MAX_FILE_BYTES for file in files):
        raise Refusal(413, "Request entity too large", code=40005)
    _check_embeds(embeds)
    _check_components(rows)
    allowed = body.get("allowed_mentions") or {}
    for kind in allowed.get("parse") or []:
        require(not allowed.get(kind), f"allowed_mentions both parses and lists {kind}")


def apply_mentions(message, allowed, users):
    """Work out whom a message pings. `allowed` is its allowed_mentions; `users` maps ids."""
    if allowed is None:
        everything = ["users", "roles", "everyone"]
        allowed = {"parse": ["users"] if message.interaction else everything, "replied_user": True}
    parse = allowed.get("parse") or []

    def permitted(kind, id_):
        return kind in parse or id_ in map(int, allowed.get(kind) or [])

    named = [users[i] for i in user_ids(message.content) if i in users and permitted("users", i)]
    if message.reference and allowed.get("replied_user"):
        named.append(message.reference.author)
    message.mentions = list(dict.fromkeys(named))
    message.pings = {user.name for user in named}
    if not (guild := message.channel.guild):
        return
    for role in guild.roles:
        if role.mention in message.content and permitted("roles", role.id):
            message.pings.add(f"&{role.name}")
    may_ping_all = (
        message.author is not guild.bot
        or message.channel.bot_permissions & Permission.mention_everyone
    )
    if may_ping_all and "everyone" in parse and re.search("@(everyone|here)", message.content):
        message.pings.add("everyone")


def check_commands(commands):
    keys = [(command.get("type", 1), command["name"]) for command in commands]
    require(len(set(keys)) == len(keys), "command names must be unique")
    for kind, most in ((1, 100), (2, 15), (3, 15)):
        require(sum(key[0] == kind for key in keys) <= most, f"over {most} commands of type {kind}")
    for command in commands:
        if command.get("type", 1) == 1:
            _check_definition(command)
            continue
        for name in _variants(command, "name"):
            require(1 <= len(name) <= 32, f"menu name {name!r} must be 1 to 32 in length")
        require(not command.get("description"), "a context menu cannot have a description")


def _variants(item, key):
    translations = item.get(f"{key}_localizations") or {}
    require(translations.keys() <= LOCALES, f"unknown locale {translations.keys() - LOCALES}")
    return [item.get(key) or "", *translations.values()]


def _check_definition(item):
    """Check a slash command, a subcommand or an option: the rules are the same."""
    where = item["name"]
    for name in _variants(item, "name"):
        valid = re.fullmatch(r"[-'\w\u0900-\u097f\u0e00-\u0e7f]{1,32}", name)
        require(valid and name == name.lower(), f"name {name!r} is invalid")
    for description in _variants(item, "description"):
        require(1 <= len(description) <= 100, f"description of {where} must be 1 to 100 in length")
    choices = item.get("choices") or []
    require(len(choices) <= 25, f"{where} has more than 25 choices")
    require(not (choices and item.get("autocomplete")), f"{where} has choices and autocomplete")
    for choice in choices:
        for text in (*_variants(choice, "name"), str(choice["value"])):
            require(1 <= len(text) <= 100, f"a choice of {where} must be 1 to 100 in length")
    options = item.get("options") or []
    require(len(options) <= 25, f"{where} has more than 25 options")
    require(len({o["name"] for o in options}) == len(options), f"{where} repeats an option name")
    kinds = {option["type"] in (SUBCOMMAND, SUBCOMMAND_GROUP) for option in options}
    require(len(kinds) <= 1, f"{where} mixes subcommands with other options")
    optional = [not option.get("required") for option in options]
    require(optional == sorted(optional), f"required options of {where} must come first")
    for option in options:
        _check_definition(option)


def _check_embeds(embeds):
    require(len(embeds) <= 10, "more than 10 embeds")
    total = 0
    for embed in embeds:
        limited = [
            (embed.get("title", ""), 256),
            (embed.get("description", ""), 4096),
            (embed.get("footer", {}).get("text", ""), 2048),
        ]
        for item in embed.get("fields", []):
            limited += [(item["name"], 256), (item["value"], 1024)]
        require(all(len(text) <= most for text, most in limited), "an embed's text is too long")
        total += sum(len(text) for text, _ in limited)
    require(total <= 6000, "embeds exceed 6000 characters")


def _check_components(rows):
    require(len(rows) <= 5, "more than 5 rows of components")
    ids = []
    for row in rows:
        require(1 <= len(row["components"]) <= 5, "a row must hold 1 to 5 components")
        for item in row["components"]:
            require(len(item.get("label") or "") <= 80, "label must be 80 or fewer in length")
            require(item["type"] != 2 or item.get("label") or item.get("emoji"), "blank button")
            if not item.get("url"):
                ids.append(item.get("custom_id") or "")
    require(all(1 <= len(id_) <= 100 for id_ in ids), "custom_id must be 1 to 100 in length")
    require(len(set(ids)) == len(ids), "custom_id cannot be duplicated")
