"""Taking links out of generated text. A model invents them, and anyone may own what it invents."""

import regex

from nlp.text.language import CJK_SCRIPTS

# Less md, py, rs and sh, which nearly always end a file's name.
_COUNTRIES = (
    "a[cdefgilmoqrstuwxz]|b[abdefghijmnorstwyz]|c[acdfghiklmnoruvwxyz]|d[ejkmoz]|e[cegrstu]"
    "|f[ijkmor]|g[adefghilmnpqrstuwy]|h[kmnrtu]|i[delmnoqrst]|j[emop]|k[eghimnprwyz]"
    "|l[abcikrstuvy]|m[aceghklmnopqrstuvwxyz]|n[acefgilopruz]|om|p[aefghklmnrstw]|qa|r[eouw]"
    "|s[abcdegiklmnorstuvxyz]|t[cdfghjklmnortvwz]|u[agksyz]|v[aceginu]|w[fs]|y[et]|z[amw]"
)
_GENERIC = (
    "app|art|bet|blog|buzz|cafe|casino|chat|click|cloud|club|dev|download|email|finance|fun|games?"
    "|gifts?|help|host|icu|ink|life|link|live|lol|ltd|media|mobi|moe|money|network|news|ninja|one"
    "|onion|online|page|porn|pro|run|sex|shop|site|social|space|store|stream|tech|today|tokyo|top"
    "|video|vip|wang|website|wiki|win|work|world|xin|xxx|zone"
)
# After a full stop, a capital starts a sentence whose space was forgotten: "Hello.It is me".
_ANY_CASE = "com|net|org|edu|gov|info|biz|xyz|io|gg"
_ENDING = rf"(?:(?i:{_ANY_CASE})|{_GENERIC}|{_COUNTRIES})(?![a-zA-Z0-9]|['’][a-z])"
_LETTER = rf"[[\p{{L}}\d]--[{CJK_SCRIPTS}ー]]"
_LABELS = rf"(?:{_LETTER}[{_LETTER}_-]{{0,62}}+\.){{1,8}}"
# Chinese and Japanese run on with no space, and a sentence's punctuation is not the link's.
_INSIDE = rf"[{_LETTER}[!-~]--[<>()\[\]\"`]]"
_REST = rf"(?:(?:{_INSIDE}|\({_INSIDE}*+\))+(?<![.,;:!?'*~|]))?"

LINK = regex.compile(
    rf"""(?V1x)
      (?: (?<![a-zA-Z]) [a-zA-Z]{{2,12}}:// | (?i: https?:// | mailto: | magnet:\? ) )
      (?: [{CJK_SCRIPTS}ー]{{1,63}}+ (?=\.[a-z]) )? {_REST}
    | (?<!{_LETTER}) (?!(?:ASP|VB)\.NET) (?: [a-zA-Z0-9_.+\-]{{1,64}}+@ )?
      (?: (?i:www)\.{_LETTER}{_REST}
        | (?: {_LABELS} (?: {_ENDING} | [a-z]{{3,24}}(?=/\w) | (?i:me|ly|be|co|sh|rs)(?=/) )
            | (?<!\d\.) (?:\d{{1,3}}\.){{3}}\d{{1,3}} (?!\.?\d)
          ) (?::\d{{1,5}})? (?: (?=/|[?\#][a-zA-Z]+=) {_REST} )?
      )
    | (?<=[{CJK_SCRIPTS}ー]) \.(?:com|net|org|cn|jp|tw|hk)(?![a-zA-Z]) (?:(?=/){_REST})?
    """
)

_MARKDOWN = regex.compile(
    r"!?\[([^\[\]\n]*+)\]\(\s*+<?+(?:[^\s()]|\([^\s()]*+\))*+(?: \"[^\"]*+\")?\)"
)
_GAP = "\0"  # stands where a link was, so that only those places are tidied
_WRAPPED = regex.compile(r"[(<\[（「【\"“`*]{1,3} ?\0 ?[)>\]）」】\"”`*]{1,3}")
_SEVERAL = regex.compile(r"\0(?:[ ,、，]*+\0)+")
_AROUND = regex.compile(
    r"(?<![ \t])(?P<lead>[:：]?[ \t]*+)\0[ \t]*+(?P<stop>[.,;!?。，、；！？)）]?)"
)


def without_links(text: str) -> str:
    """A markdown link leaves its label. Text with no link comes back as it is."""
    while (shorter := _remove(text)) != text:  # closing a gap can put a new link together
        text = shorter
    return text


def _remove(text: str) -> str:
    marked = LINK.sub(_GAP, _MARKDOWN.sub(_label, text))
    if marked == text:
        return text
    marked = _WRAPPED.sub(_GAP, _SEVERAL.sub(_GAP, marked))
    return _AROUND.sub(_close, marked).replace(_GAP, "").strip()


def _label(link: regex.Match[str]) -> str:
    """`table[0](x)` is code, and leads nowhere."""
    return link[1] if LINK.search(link[0], link.end(1) - link.start()) else link[0]


def _close(gap: regex.Match[str]) -> str:
    text, start, end = gap.string, gap.start(), gap.end()
    if start == 0 or text[start - 1] == "\n":
        return ""
    if gap["stop"] or end == len(text) or text[end] == "\n":
        return gap["stop"]
    return gap["lead"] or (" " if text[end].isascii() else "")
