"""A short fault run. `python -m benchmarks.faults` is the whole one."""

from benchmarks.faults import Audit, Plan, Run
from tests.servers.crowd import gathered


async def test_nothing_is_lost_when_everything_goes_wrong(home):
    plan = Plan(messages=100, chats=32, kills=2, seed=1, long_stall=False)
    async with gathered(home) as crowd:
        run = Run(crowd, plan)
        await run.play()
    audit = Audit(run)
    assert audit.faults == []
    assert audit.outcomes.total() == plan.messages
    assert audit.outcomes["answered"] > plan.messages / 5
    assert all(audit.seen[each] for each in ("status 429", "status 502", "status 403", "resumed"))

    sent = crowd.tg.sent
    for tampered, fault in (([], "never received"), (sent * 3, "twice")):
        crowd.tg.sent = tampered
        assert any(fault in each for each in Audit(run).faults), "the audit would miss it"
