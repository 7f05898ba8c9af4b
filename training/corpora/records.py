"""Pairs with named fields: the rows of a table, JSON objects, and our own export in either."""

import re
import unicodedata
from collections.abc import Iterable

from training.corpora.conversations import Pair
from training.corpora.source import Source

TRAINABLE = "trainable"
EXPORT_FIELDS = frozenset({"platform", "prompt", "reply", TRAINABLE})

_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}

# The most telling names come first: beside `prompt`, a `user` column holds a person's name.
_PROMPT_NAMES = (
    "prompt question questions query q instruction input inputtext userinput usermessage utterance "
    "post request message context source src user human text "
    "问题 問題 提问 提問 问 問 问句 输入 輸入 上文 用户 用戶 "
    "質問 問い 入力 発話 プロンプト メッセージ ユーザー ユーザ"
)
_REPLY_NAMES = (
    "reply response answer answers a output outputtext botreply botresponse completion "
    "target targettext tgt assistant bot chatbot system "
    "回答 回复 回覆 答案 答 答句 答复 输出 輸出 下文 助手 机器人 機器人 系统 "
    "応答 返答 返事 返信 答え 出力 アシスタント ボット システム"
)


def normalise(name: str) -> str:
    """A field's name without its case, width, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def pair_fields(names: Iterable[str]) -> Pair | None:
    """Which of these names are the prompt's and the reply's."""
    fields = {normalise(name): name for name in names}
    prompt, reply = (
        next((fields[name] for name in usual.split() if name in fields), None)
        for usual in (_PROMPT_NAMES, _REPLY_NAMES)
    )
    return (prompt, reply) if prompt and reply else None


def is_trainable(value: object, source: Source, line: int) -> bool:
    """Read a `trainable` field. It records consent, so nothing unclear counts as true."""
    word = str(value).strip().casefold()
    if word not in _TRUTH:
        raise source.error(line, f"`trainable` is {value!r}. Make it true or false.")
    return _TRUTH[word]
