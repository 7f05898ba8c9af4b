"""/sentiment: of typed text, of a replied-to message, or from a message's menu."""

from bot.commands.definition import Argument, command
from bot.commands.request import RefusedError, Request
from bot.messages import Reply
from bot.wording import Text

LABELS = {
    "negative": Text(en="🙁 Negative", zh="🙁 消极", ja="🙁 ネガティブ"),
    "neutral": Text(en="😐 Neutral", zh="😐 中性", ja="😐 中立"),
    "positive": Text(en="🙂 Positive", zh="🙂 积极", ja="🙂 ポジティブ"),
}
VERDICT = Text(
    en="{label} ({confidence:.0%} sure)",
    zh="{label}（把握 {confidence:.0%}）",
    ja="{label}（確信度 {confidence:.0%}）",
)
WEIGHED = Text(en="Weighed most: {words}", zh="影响最大的词：{words}", ja="決め手の言葉：{words}")
NOTHING = Text(
    en="Give me some text, as in /sentiment what a day, or reply to a message with /sentiment.",
    zh="请给我一段文字，例如 /sentiment 今天真开心，或者用 /sentiment 回复一条消息。",
    ja="/sentiment 今日は最高 のように文章を書くか、メッセージに /sentiment で返信してください。",
)
UNSEEN = Text(
    en="I can't see any text in that message.",
    zh="我看不到那条消息里的文字。",
    ja="そのメッセージの本文が見えません。",
)
PREPARING = Text(
    en="I'm getting the sentiment model ready. Your answer will follow.",
    zh="正在准备情感模型，稍后就给你答案。",
    ja="感情分析のモデルを準備しています。できたらお答えします。",
)
UNAVAILABLE = Text(
    en="The sentiment model isn't available right now. The operator's log says why.",
    zh="情感模型暂时无法使用，运营者可以在日志里查看原因。",
    ja="感情分析のモデルは今は使えません。原因は運営者のログに記録されています。",
)


@command(
    "sentiment",
    Text(en="Read the feeling in some text", zh="分析一段文字的情感", ja="文章の感情を判定する"),
    Argument("text", Text(en="The text to read", zh="要分析的文字", ja="判定する文章")),
    feature="sentiment",
    pattern="<text>",
    menu=Text(en="Sentiment", zh="情感分析", ja="感情を判定"),
)
async def sentiment(request: Request, text: str | None = None) -> None:
    event, reader = request.event, request.services.reader
    # Someone's message is judged for the asker alone, where the platform can do that.
    discreet = request.private = text is None and request.adapter.dialect.whispers
    if not (read := text or event.target_text):
        raise RefusedError(NOTHING if event.target_text is None else UNSEEN)
    async with request.typing():
        classifier = await request.wait_for(reader.sentiment, PREPARING, UNAVAILABLE)
        verdict = await reader.compute(lambda: classifier.explain(read, request.language_of(read)))
    tongue, known = request.tongue, LABELS.get(verdict.label)
    label = known.to(tongue) if known else verdict.label  # an operator's model has its own
    lines = [VERDICT.to(tongue, label=label, confidence=min(verdict.scores[verdict.label], 0.99))]
    if verdict.words:
        lines.append(WEIGHED.to(tongue, words=", ".join(verdict.words)))
    reply = Reply("\n".join(lines), language=tongue.language)
    await (request.confide if discreet else request.send)(reply)
