"""How soon `oshaberi --help` prints, and how soon a starting bot answers /help.

python -m benchmarks.startup
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from tests.servers import DiscordServer, TelegramServer

OSHABERI = [sys.executable, "-m", "bot"]
REPEATS = 5


def help_seconds() -> float:
    began = time.monotonic()
    subprocess.run([*OSHABERI, "--help"], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - began


async def first_answer_seconds(home: str) -> float:
    """Until both platforms have the answer, with the default English model loading meanwhile."""
    async with DiscordServer() as discord, TelegramServer() as telegram:
        settings = {
            "HOME": home,
            "DISCORD_API_URL": discord.api_url,
            "DISCORD_GATEWAY_URL": discord.gateway_url,
            "DISCORD_TOKEN": discord.token,
            "TELEGRAM_API_URL": telegram.api_url,
            "TELEGRAM_TOKEN": telegram.token,
        }
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("OSHABERI_")}
        environment = inherited | {f"OSHABERI_{name}": value for name, value in settings.items()}
        telegram.say("/help")
        began = time.monotonic()
        bot = await asyncio.create_subprocess_exec(
            *OSHABERI, "run", env=environment, stderr=subprocess.DEVNULL
        )
        try:
            await discord.ready()
            discord.slash("help")
            await discord.reply()
            await telegram.reply()
            return time.monotonic() - began
        finally:
            bot.terminate()
            await bot.wait()


def main() -> None:
    print(f"--help: {median(help_seconds() for _ in range(REPEATS)):.2f} s")
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as home:  # so each start also makes its database
            times.append(asyncio.run(first_answer_seconds(home)))
    print(f"/help after start: {median(times):.2f} s, and {max(times):.2f} s at worst")


if __name__ == "__main__":
    main()
