"""Taking e-mail addresses, phone numbers, links, tokens and mentions out of text."""

import regex

from nlp.text.links import LINK

MASK = "▮"

# One character for one, so that a match in the narrowed text has the same place in the original.
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {
    ord("\u3000"): ord(" "),
    **dict.fromkeys(map(ord, "‐‑‒–−"), ord("-")),
}
_LONG_VOWEL_AS_DASH = regex.compile(r"(?<=\d)[ーｰ](?=\d)")

# Chinese and Japanese put no space around these, so the edges are ASCII's and never `\b`.
_MENTION = regex.compile(
    r"""
    <(?: @[!&]? | \# ) \d+>
    | (?<![a-z0-9_]) @ (?! [\d:]+ (?:[ap]m)? (?![a-z0-9_]) | _+\W )    # not "@5pm" or (@_@)
      (?: [a-z0-9_]+ (?: \.[a-z0-9_]+ )*
        | \w{1,8}? (?: さん | くん | ちゃん | 様 ) | \w{1,8} (?!\w) | \w{4} )  # a guess at its end
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_ADDRESS = regex.compile(
    r"""
    (?<![a-z0-9._%+'-]) [a-z0-9._%+'-]++ (?: @ | \ ?[(\[]at[)\]]\ ? )
    [a-z0-9-]++ (?: \.[a-z0-9-]++ )++
    (?<! \. [a-z]+ / [!-~]* )     # inside a link, which must go whole
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_SECRET = regex.compile(
    r"""
    (?<= (?: password | passcode | api[ _]?key | token | 密码 | 密碼 | パスワード )
         \ ? (?: [:=是为為は] | \ is ) \ ? )
    (?= [!-~]*\d ) [!-~]{3,} [a-z0-9]
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_LONG_WORD = regex.compile(r"(?a)(?<![\w+/-])(?:\d+:)?[\w+/-]{20,}+(?:\.[\w-]{6,})*=*")
_NUMBER = regex.compile(
    r"""
    (?P<innocent>
        (?: (?P<year> (?:19|20)\d\d ) [-./] [01]?\d [-./] [0-3]?\d
          | [0-3]?\d [-./] [0-3]?\d [-./] (?&year)
          | (?&year) [01]\d [0-3]\d | (?&year) - (?&year)
          | (?P<time> \d\d? [:.] [0-5]\d ) (?: - (?&time) )?
          | \d+00 - \d+00 | [1-9]\d{0,2} 0{5,} | \d{1,3} (?: ,\d{3} )+ | \d+ \. \d+
        ) (?! [-.]?\d )
      | \p{Sc} \ ? (?P<amount> \d++ (?: [-.,]\d++ | \ \d{3} (?!\d) )* )
      | (?&amount) \ ? (?: \p{Sc} | [円元块塊万萬] | (?:dollars|euros|pounds|yen|yuan)\b )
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
    for pattern in (_ADDRESS, LINK, _MENTION, _SECRET, _LONG_WORD, _NUMBER):
        for match in filter(_is_private, pattern.finditer(narrow)):
            start, end = match.span()
            found.append((start, end, pattern is _MENTION))
            narrow = narrow[:start] + MASK * (end - start) + narrow[end:]
    return sorted(found)


def _is_private(match: regex.Match[str]) -> bool:
    if match.re is _NUMBER:
        return not match["innocent"] and _is_phone(match[0])
    return match.re is not _LONG_WORD or _is_random(match[0])


def _is_random(word: str) -> bool:
    """True of a key, and not of `mother-in-law-to-be-in-2027` or a long `nooooo`."""
    changes = regex.findall(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])|[A-Z](?=\d)", word)
    return len(changes) >= 3 or bool(regex.match(r"(sk|pk|hf|gh[pous]|xox[abp])[-_]|AKIA", word))


def _is_phone(number: str) -> bool:
    groups = regex.findall(r"\d+", number)
    is_counting = number[0] not in "+(0" and max(map(len, groups)) < 3
    return sum(map(len, groups)) >= _FEWEST_PHONE_DIGITS and not is_counting
