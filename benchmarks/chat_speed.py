"""How soon the chat models answer, through the scheduler that the bot uses.

    python -m benchmarks.chat_speed [peers] [turn] [own] [--only NAME...] [--llama-cpp FOLDER]

peers  64 tokens in and 32 out, greedy, for one request and for 16, beside other engines
turn   the wait for a tenth turn's first token, with the earlier turns cached and without
own    our Transformer at the classic size, beside a plain uncached float32 loop

Contenders take turns, and each figure is a median. No prompt in `peers` is cached.
"""

import argparse
import asyncio
import random
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import torch

from benchmarks import chat_peers
from benchmarks.chat_peers import NEW_TOKENS, Contender, Prompts, stopwatch
from bot.config import DEFAULT_CHAT_MODELS
from nlp.chat import sources
from nlp.chat.batching import Row
from nlp.chat.hub import NO_REPEAT, HubChat
from nlp.chat.model import ChatModel, Decoding, Prompt, Turn
from nlp.chat.picker import Picker
from nlp.chat.reply import reply
from nlp.chat.scheduler import Scheduler
from nlp.chat.transformer.chat import TransformerChat
from nlp.chat.transformer.folder import Trained
from nlp.chat.transformer.network import Transformer
from nlp.chat.transformer.vocabulary import END, START, Vocabulary
from nlp.device import pick_device
from nlp.threads import dismiss_team
from training.chat.presets import PRESETS

OURS = "oshaberi"
PROMPT_TOKENS, OWN_PROMPT_PIECES, OWN_NEW_PIECES = 64, 16, 24
ROUNDS, ENOUGH_SECONDS = 5, 6  # a slow contender gets fewer rounds
MESSAGES = [
    "Hi! I just got back from a week in Lisbon.",
    "It was lovely, though it rained for the first two days.",
    "We mostly walked around the old town and ate pastries.",
    "Now I have to go back to work tomorrow, sadly.",
    "I'm a nurse, so the shifts are long.",
    "Any idea what I could cook tonight that is quick?",
    "I don't have any pasta in the house, I'm afraid.",
    "Good idea. And what should I watch while I eat?",
    "I have seen that one already. Something funnier?",
    "Thanks! Where do you think I should travel next?",
]

scheduler = Scheduler()


def serve(model: ChatModel, replies: Iterable[Iterator[int | None]], tokens: int) -> None:
    """Have them all written at once, and see that each is as long as was asked."""

    def counted(written: Iterator[int | None]) -> Generator[str]:
        for token in written:
            yield "" if token is None else "."

    async def count(chat: int, written: Iterator[int | None]) -> int:
        return len([each async for each in scheduler.run(counted(written), model, chat)])

    async def together() -> list[int]:
        return await asyncio.gather(*(count(*each) for each in enumerate(replies)))

    if (lengths := set(asyncio.run(together()))) != {tokens}:
        sys.exit(f"Replies of {lengths} tokens were written, not of {tokens}.")


def race(contenders: dict[str, Contender], count: int, length: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in contenders}
    dismiss_team()
    for _ in range(ROUNDS):
        prompts = [random.choices(range(100, 5000), k=length) for _ in range(count)]
        for name, contender in contenders.items():
            if sum(times[name]) < ENOUGH_SECONDS:
                time.sleep(0.1)  # the last one's idle threads spin for a while
                times[name].append(contender(prompts))
    return {name: median(each) for name, each in times.items()}


def peers(model: HubChat, options: argparse.Namespace, work: Path, stack: ExitStack) -> None:
    def ours(prompts: Prompts) -> None:
        model.forget()
        picker = partial(Picker, Decoding(), no_repeat=NO_REPEAT)
        rows = [Row(prompt[:], picker(), ends=(), limit=NEW_TOKENS) for prompt in prompts]
        serve(model, map(model.engine.tokens, rows), NEW_TOKENS)

    folder, device = sources.locate(options.model, "en"), pick_device(options.device)
    makers: dict[str, Callable[[], Contender]] = {
        "transformers-bf16": partial(chat_peers.generate, folder, torch.bfloat16, device),
        "transformers-float32": partial(chat_peers.generate, folder, torch.float32, device),
        "llama.cpp-q8_0": partial(chat_peers.llama_cpp, folder, work, options.llama_cpp),
        "ctranslate2-int8": partial(chat_peers.ctranslate, folder, work),
    }
    contenders = {OURS: stopwatch(ours)}
    for name in options.only or makers:
        try:
            contenders[name] = chat_peers.isolated(makers[name], stack)
        except (ImportError, FileNotFoundError) as error:
            print(f"{name} is skipped: {error}")
    for count in options.at_once:
        seconds = race(contenders, count, PROMPT_TOKENS)
        print(
            f"{count} at once",
            *(f"  {name:22} {s:6.2f} s" for name, s in seconds.items()),
            sep="\n",
        )
        own = seconds.pop(OURS)
        if seconds:
            print(f"  {min(seconds.values()) / own:.2f}x the fastest peer", flush=True)


def turn(model: HubChat) -> None:
    history: tuple[Turn, ...] = ()
    for text in MESSAGES[:-1]:
        ninth = Prompt(text, "en", history)
        history += (Turn(text, reply(model, ninth, Decoding())),)

    def first_token() -> float:
        began = time.perf_counter()
        drafts = model.generate(Prompt(MESSAGES[-1], "en", history), Decoding())
        next(draft for draft in drafts if draft is not None)
        return time.perf_counter() - began

    cached, uncached = [], []
    for _ in range(3):
        cached.append(first_token())
        model.forget()
        uncached.append(first_token())
        model.forget()
        reply(model, ninth, Decoding())
    warm, cold = median(cached), median(uncached)
    print(f"tenth turn: {warm:.3f} s cached, {cold:.3f} s uncached, {cold / warm:.1f}x", flush=True)


def own(device: torch.device) -> None:
    preset = PRESETS["classic"]
    network = Transformer(preset.shape, preset.vocabulary_size).to(device).eval()
    with torch.no_grad():  # random weights, in which a reply never ends early
        network.embedding.weight[END] = 0
    vocabulary = Vocabulary.learn(MESSAGES, "en", 400)
    model = TransformerChat(Trained(network, vocabulary, max_len=40))
    decoding = Decoding(max_tokens=OWN_NEW_PIECES)

    @torch.inference_mode()
    def plain(prompts: Prompts) -> None:
        said = [START]
        for _ in range(OWN_NEW_PIECES):
            memory = network.encode(torch.tensor(prompts, device=device))
            states = network.decode(torch.tensor([said], device=device), memory)
            said.append(int(network.predict(states, memory)[0, -1].argmax()))

    def ours(prompts: Prompts) -> None:
        serve(model, [model.engine.write(each, decoding, 0) for each in prompts], OWN_NEW_PIECES)

    one = race({"plain": stopwatch(plain), OURS: stopwatch(ours)}, 1, OWN_PROMPT_PIECES)
    many = race({OURS: stopwatch(ours)}, 32, OWN_PROMPT_PIECES)[OURS]
    print(f"our Transformer, plain loop: {one['plain'] * 1000:.0f} ms a reply")
    print(f"  one reply:  {one[OURS] * 1000:.0f} ms, {one['plain'] / one[OURS]:.1f}x")
    print(f"  32 waiting: {many * 1000:.0f} ms, {32 * one['plain'] / many:.1f}x the throughput")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["peers", "turn", "own"])
    parser.add_argument("--model", default=DEFAULT_CHAT_MODELS["en"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these peers alone")
    parser.add_argument("--at-once", nargs="+", type=int, default=[1, 16], metavar="N")
    parser.add_argument("--llama-cpp", metavar="FOLDER", help="where its programs are")
    parser.add_argument("--work", type=Path, help="a folder to keep one model's conversions in")
    options = parser.parse_args()
    random.seed(0)
    print(f"{pick_device(options.device)}, {torch.backends.cpu.get_cpu_capability()}")
    if {"peers", "turn"} & {*options.parts}:
        with tempfile.TemporaryDirectory() as scratch:
            work = options.work or Path(scratch)
            work.mkdir(parents=True, exist_ok=True)
            model = sources.load(options.model, "en", options.device, cache=work)
            if not isinstance(model, HubChat):
                sys.exit(f"{options.model} is not a hub model.")
            if "peers" in options.parts:
                with ExitStack() as stack:
                    peers(model, options, work, stack)
            if "turn" in options.parts:
                turn(model)
    if "own" in options.parts:
        own(pick_device(options.device))


if __name__ == "__main__":
    main()
