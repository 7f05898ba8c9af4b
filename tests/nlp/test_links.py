import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nlp.text.links import LINK, without_links

LINKS = [
    *["https://example.com/a?b=c#d", "HTTP://EXAMPLE.COM", "www.example.museum", "Example.com"],
    *["discord.gg/abc", "discord.com/invite/abc", "t.me/+AbC_1", "T.ME/abc", "tg://join?invite=a"],
    *["bit.ly/x", "a.example.co.uk:8080/x", "192.0.2.1/x", "me@example.org", "https://例え.jp/a"],
    *["https://en.wikipedia.org/wiki/Cat_(animal)", "example.photography/cats", "пример.com"],
]


@pytest.mark.parametrize("link", LINKS)
def test_links_go(link):
    assert without_links(f"See {link} for more.") == "See for more."
    assert without_links(f"It is here: {link}. Bye!") == "It is here. Bye!"
    assert without_links(f"请看{link}了解更多。") == "请看了解更多。"
    assert without_links(f"詳しくは（{link}）へ。") == "詳しくはへ。"
    assert without_links(f"Read [the rules]({link}), please.") == "Read the rules, please."
    assert without_links(f"[{link}]({link})") == without_links(f"<{link}>") == ""


@pytest.mark.parametrize(
    "text",
    [
        "3.14, v1.2.3 and $4.99 at 5 p.m. in the U.S.",
        "Node.js, Vue.js/React, ASP.NET, main.py and README.md, e.g. table[0](x)",
        "Hello.How are you?  Fine.It is late...so  bye.it's ok :) ",
        "好的.我知道了。そうです.はい",
    ],
)
def test_other_text_is_untouched(text):
    assert without_links(text) == text


def test_only_the_gap_is_tidied():
    assert without_links("a  b ()\nexample.com, t.me/x\n  c ?") == "a  b ()\n\n  c ?"


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*LINKS, *" .:/()[]<>\n猫", "com", "http"]) | st.text(max_size=3)))
def test_no_link_is_left_or_made(pieces):
    text = "".join(pieces)
    left = without_links(text)
    assert not LINK.search(left)
    assert len(left) <= len(text)
