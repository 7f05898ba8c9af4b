"""Which model answers: versions that change, memory that runs out, and erasure."""

import asyncio
import gc
import shutil
import threading
import weakref

import pytest
import torch

from bot import shelf
from bot.config import Config
from bot.models import ChatModels
from nlp.chat import sources
from nlp.chat.model import NoRoomError, Prompt
from nlp.chat.transformer.decoder import Decoder
from nlp.errors import OshaberiError
from tests.chat_models import tiny_hub_model


async def writer(models, version=None, language="en"):
    pieces = models.reply(Prompt("Are you human?", language), chat=1, version=version)
    [name] = {piece.model async for piece in pieces}
    return name


def copy_of_builtin(folder):
    return shutil.copytree(sources.locate("builtin", "en"), folder)


@pytest.fixture
def loads(monkeypatch):
    """Weak references to what has been loaded, by name. Loading waits while `let` is clear."""

    def load(name, *arguments, **options):
        assert load.let.wait(60)
        model = real(name, *arguments, **options)
        load.models[name] = weakref.ref(model)
        return model

    real, load.let, load.models = sources.load, threading.Event(), {}
    load.let.set()
    monkeypatch.setattr(sources, "load", load)
    return load


async def test_the_old_model_answers_until_the_new_one_is_ready(loads, tmp_path):
    models = ChatModels(Config.load())
    first, second = copy_of_builtin(tmp_path / "v1"), copy_of_builtin(tmp_path / "v2")
    assert await writer(models, first) == "v1"
    loads.let.clear()
    assert [await writer(models, second) for _ in range(2)] == ["v1", "v1"]
    loads.let.set()
    async with asyncio.timeout(60):
        while (name := await writer(models, second)) != "v2":
            assert name == "v1"
    gc.collect()
    assert loads.models[str(first)]() is None


async def test_a_withdrawn_version_never_answers_again(loads, tmp_path):
    models = ChatModels(Config.load())
    first, second = copy_of_builtin(tmp_path / "v1"), copy_of_builtin(tmp_path / "v2")
    assert await writer(models, first) == "v1"
    shutil.rmtree(first)
    assert await writer(models, second) == "v2"
    asked = asyncio.ensure_future(writer(models, second))
    await asyncio.sleep(0)  # it has been chosen, and its first sentence is still to come
    shutil.rmtree(second)
    assert await asked == await writer(models, second) == "builtin"


async def test_a_broken_version_leaves_the_configured_model(tmp_path, monkeypatch):
    base, broken, alerts = copy_of_builtin(tmp_path / "base"), copy_of_builtin(tmp_path / "v1"), []
    (broken / "model.safetensors").write_bytes(b"half")
    monkeypatch.setenv("OSHABERI_CHAT_MODEL", str(base))
    models = ChatModels(Config.load(), alert=alerts.append)
    assert [await writer(models, broken) for _ in range(2)] == [str(base)] * 2
    assert len(alerts) == 1
    assert "is not a whole model" in alerts[0]


@pytest.mark.parametrize(("idle_seconds", "answers"), [(0, "ja"), (999, "builtin")])
async def test_only_an_idle_model_gives_way(idle_seconds, answers, loads, tmp_path, monkeypatch):
    for language in ("en", "ja"):
        monkeypatch.setenv(f"OSHABERI_CHAT_MODEL_{language.upper()}", str(tmp_path / language))
        copy_of_builtin(tmp_path / language)

    def room_for_one(name, *arguments, **options):
        if name.endswith("ja") and loads.models[str(tmp_path / "en")]():
            raise NoRoomError("No room.")
        return loads(name, *arguments, **options)

    monkeypatch.setattr(sources, "load", room_for_one)
    monkeypatch.setattr(shelf, "IDLE_SECONDS", idle_seconds)
    models = ChatModels(Config.load())
    assert (await writer(models)).endswith("en")
    assert (await writer(models, language="ja")).endswith(answers)


async def test_a_model_is_unloaded_when_something_else_takes_the_memory(
    loads, tmp_path, monkeypatch
):
    monkeypatch.setattr(shelf, "TIDY_EVERY_SECONDS", 0.01)
    models, version = ChatModels(Config.load()), copy_of_builtin(tmp_path / "v1")
    assert await writer(models, version) == "v1"
    with monkeypatch.context() as short:
        short.setattr(shelf, "available_memory", lambda: 0)
        async with asyncio.timeout(60):
            while loads.models[str(version)]():
                await asyncio.sleep(0.01)
    assert await writer(models, version) == "v1"


async def test_running_out_of_memory_fails_that_request_alone(monkeypatch):
    models = ChatModels(Config.load())
    with monkeypatch.context() as short:
        short.setattr(Decoder, "step", lambda *_: torch.empty(1 << 50))
        with pytest.raises(OshaberiError, match="builtin ran out of memory"):
            await writer(models)
    assert await writer(models) == "builtin"


async def test_erasure_empties_the_cache_even_of_a_reply_under_way(loads, tmp_path, monkeypatch):
    name = str(tiny_hub_model(tmp_path, "llama"))
    monkeypatch.setenv("OSHABERI_CHAT_MODEL", name)
    models = ChatModels(Config.load(), "insist")
    loads.let.clear()
    asked = asyncio.ensure_future(writer(models))
    await asyncio.sleep(0)  # it waits for the model to load
    models.forget()
    loads.let.set()
    await asked
    cached = loads.models[name]().engine.prefixes
    assert len(cached) == 0
    await writer(models)
    assert len(cached) == 1
    asked = asyncio.ensure_future(writer(models))
    await asyncio.sleep(0)
    models.forget()
    await asked
    assert len(cached) == 0
