"""Taking e-mail addresses, phone numbers, links, tokens and mentions out of text."""

import regex

MASK = "▮"

# One character for one, so that a match in the narrowed text has the same place in the original.
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {
    ord("\u3000"): ord(" "),
    **dict.fromkeys(map(ord, "‐‑‒–−"), ord("-")),
}
_LONG_VOWEL_AS_DASH = regex.compile(r"(?<=\d)[ーｰ](?=\d)")

# Chinese and Japanese put no space around these, so the edges are ASCII's and never `\b`.
_LINK_REST = r"""(?: [!-~]* [a-z0-9/=_\#&%+~-] )?"""
_PRIVATE = regex.compile(
    rf"""
    (?P<mention> <(@[!&]?|\#)\d+> )
    | (?<![a-z0-9]) (?: [a-z][a-z0-9+]{{1,15}}:// | www\. | mailto: ) [^\s、。「」『』]*?
      (?= [.,!?;:)>"']* (?: \s | $ | [、。「」『』] )
        | (?<![/=_\#]|[^\x00-\x7f]) [.,!?;:)>"']* [^\x00-\x7f] )
    | (?<![a-z0-9._%+-]) [a-z0-9._%+'-]++ (?: @ | \ ?[(\[]at[)\]]\ ? ) [a-z0-9-]+ (?: \.[a-z0-9-]+ )+
    | (?<![a-z0-9.-]) (?: [a-z0-9-]++\. )+
      (?: (?-i: com|net|org|edu|gov|info|io|gg|dev|app|xyz|cn|jp|tw|hk|uk|de|ru|ly|tv|co )
          (?![a-z0-9]) (?: [/?] [a-z0-9] {_LINK_REST} )?
        | (?<=[a-z]\.) [a-z]{{2,6}} / [a-z0-9+@] {_LINK_REST} )
    | (?<![\d.]) (?: \d{{1,3}}\. ){{3}} \d{{1,3}} (?: :\d+ )? (?!\.?\d)
    | (?<![a-z0-9]) (?P<mention> @ (?! \d+ (?:[ap]m)? (?![a-z0-9_]) )
        (?: [a-z0-9_]+ (?:\.[a-z0-9_]+)* | (?<![^\x00-\x7f]\w{{0}}@\w) \w{{1,12}} (?!\w) ) )
    | (?<=(?: password | passcode | api[ _]?key | token | 密码 | 密碼 | パスワード )
        \ ? (?: [:=是为為は] | \ is ) \ ? ) (?=[!-~]*\d) [!-~]{{3,}} [a-z0-9]
    | (?P<token> (?<![a-z0-9_+/-]) (?: \d+: )? [a-z0-9_+/-]{{20,}}+ (?: \.[a-z0-9_-]{{6,}} )* =* )
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_NUMBER = regex.compile(
    r"""
    (?P<innocent>
        (?: (?:19|20)\d\d ([-./]) [01]?\d [-./] [0-3]?\d | [0-3]?\d [-./] [0-3]?\d [-./] (?:19|20)\d\d
          | (?:19|20)\d\d [01]\d [0-3]\d | (?:19|20)\d\d \ ?-\ ? (?:19|20)\d\d
          | \d\d? [:.] [0-5]\d (?: \ ?-\ ? \d\d? [:.] [0-5]\d )? | \d+00 \ ?-\ ? \d+00
          | \d{1,3} (?: ,\d{3} )+ | \d+ \. \d+ | [1-9]\d* 00000
        ) (?! [-.]?\d )
      | \p{Sc} \ ? \d+ (?: [-.,]\d+ )*
      | \d+ (?: [-.,]\d+ )* \ ? (?: \p{Sc} | [円元块塊万萬] | (?:dollars|euros|pounds|yen|yuan)\b )
    )
    | (?: \+ | \( (?=\d+\)) )? \d++ (?: (?: [-. ] | \)[- ]? | \ ?\( (?=\d+\)) ) \d++ (?!:\d) )*
    """,
    regex.VERBOSE,
)
_FEWEST_PHONE_DIGITS = 7
_SENTENCE = regex.compile(
    r".+?(?:[.!?]+(?=\s)|[。！？]+|(?<=[^\x00-\x7f])[!?]+|\n|$)", regex.DOTALL
)


def mask_prompt(text: str) -> str:
    """A mask for each private thing. Mentions just go: they say who, and not what."""
    for start, end, is_mention in reversed(_find(text)):
        before, after = text[:start], text[end:]
        if not is_mention:
            text = before + MASK + after
        elif not before.strip():
            text = after.lstrip(" \u3000,，、:：")
        else:
            text = before.rstrip(" \u3000") + after
    return text.strip()


def mask_reply(text: str) -> str:
    """The sentences that need no mask. A model would learn to say one, as it learns any word."""
    sentences = _SENTENCE.findall(mask_prompt(text))
    return "".join(sentence for sentence in sentences if MASK not in sentence).strip()


def _find(text: str) -> list[tuple[int, int, bool]]:
    """Where each private thing starts and ends, in order, and whether it is a mention."""
    narrow = _LONG_VOWEL_AS_DASH.sub("-", text.translate(_NARROW))
    found = []
    for match in _PRIVATE.finditer(narrow):
        if not match["token"] or _is_random(match[0]):
            found.append((*match.span(), bool(match["mention"])))
            narrow = narrow[: match.start()] + MASK * len(match[0]) + narrow[match.end() :]
    for match in _NUMBER.finditer(narrow):
        if not match["innocent"] and _is_phone(match[0]):
            found.append((*match.span(), False))
    return sorted(found)


def _is_random(word: str) -> bool:
    """True of a key, and not of `mother-in-law-to-be-in-2027` or a long `nooooo`."""
    changes = regex.findall(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])|[A-Z](?=\d)", word)
    return len(changes) >= 3 or bool(regex.match(r"(sk|pk|hf|gh[pous]|xox[abp])[-_]|AKIA", word))


def _is_phone(number: str) -> bool:
    groups = regex.findall(r"\d+", number)
    is_counting = number[0] not in "+(0" and max(map(len, groups)) < 3
    return sum(map(len, groups)) >= _FEWEST_PHONE_DIGITS and not is_counting
