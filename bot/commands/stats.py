"""/stats: a server's or chat's own use, speed and ratings, by model."""

from dataclasses import replace
from pathlib import PurePath

from bot.commands.definition import command
from bot.commands.request import RefusedError, Request
from bot.messages import Picture, Reply
from bot.storage import usage
from bot.storage.usage import DAYS
from bot.wording import Text

MOST_MODELS = 7

LINE = Text(
    en="{name}: answered {replies}, typically in {seconds:.1f} s, 👍 {up} 👎 {down}",
    zh="{name}：{replies} 条回答，通常用时 {seconds:.1f} 秒，👍 {up} 👎 {down}",
    ja="{name}：返事 {replies} 件、通常 {seconds:.1f} 秒、👍 {up} 👎 {down}",
)
NOTHING_YET = Text(
    en="I haven't answered anyone here in the last {days} days.",
    zh="最近 {days} 天我还没有在这里回答过。",
    ja="この {days} 日間、ここではまだ返事をしていません。",
)
TITLES = (
    Text(en="Replies a day", zh="每天的回答数", ja="1 日あたりの返事"),
    Text(en="Days ago", zh="几天前", ja="何日前"),
    Text(en="Median seconds", zh="用时中位数（秒）", ja="所要時間の中央値（秒）"),
    Text(en="Rated good / all ratings", zh="好评 / 全部评价", ja="高評価 / 評価の数"),
)


@command(
    "stats",
    Text(
        en="See my use, speed and ratings",
        zh="查看使用量、速度和评价",
        ja="利用状況・速さ・評価を見る",
    ),
    private=True,
    admin=True,
)
async def stats(request: Request) -> None:
    tongue, services = request.tongue, request.services
    uses = [
        # The name alone: the rest of a path or an address is the operator's business.
        replace(use, name=services.gate.fit(PurePath(use.name).name))
        for use in (await request.database.run(usage.by_model, request.event.place))[:MOST_MODELS]
    ]
    if not uses:
        raise RefusedError(NOTHING_YET, days=DAYS)
    lines = [
        LINE.to(
            tongue,
            name=use.name,
            replies=use.replies,
            seconds=use.latency_ms / 1000,
            up=use.up,
            down=use.down,
        )
        for use in uses
    ]

    def draw() -> bytes:
        from bot.chart import Titles, usage_chart

        return usage_chart(uses, Titles(*(title.to(tongue) for title in TITLES)))

    picture = Picture("stats.png", await services.vectors.compute(draw))
    await request.send(Reply("\n".join(lines), picture, private=True, language=tongue.language))
