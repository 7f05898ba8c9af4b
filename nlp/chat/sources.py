"""From a model's name (`builtin`, a folder or a Hugging Face id) to a model that answers.

Importing torch takes seconds, so it waits until a model is loaded.
"""

from pathlib import Path

import psutil

from nlp.chat.model import ChatModel
from nlp.errors import OshaberiError, first_line
from nlp.fetch import model_folder
from nlp.text.language import Language

BUILTIN = "builtin"
_BUILTIN_FOLDER = Path(__file__).parent / BUILTIN


def locate(name: str, language: Language, *, download: bool = True) -> Path:
    return _BUILTIN_FOLDER / language if name == BUILTIN else model_folder(name, download=download)


def load(name: str, language: Language, device_name: str, *, download: bool = True) -> ChatModel:
    from nlp.chat.transformer.chat import TransformerChat
    from nlp.chat.transformer.folder import VOCABULARY, Trained
    from nlp.device import fast_dtype, pick_device

    folder, device = locate(name, language, download=download), pick_device(device_name)
    if name == BUILTIN or (folder / VOCABULARY).exists():
        trained = Trained.load(folder)
        trained.network.to(device)
        return TransformerChat(trained)

    from nlp.chat.hub import HubChat

    if device.type == "cpu":
        _check_fit(name, folder, bytes_a_weight=fast_dtype(device).itemsize)
    try:
        return HubChat(folder, device)
    except OshaberiError:
        raise
    except Exception as error:  # transformers has no common base for "not a usable model"
        raise OshaberiError(
            f"{name} does not load ({first_line(error)}). "
            "Choose a chat model with safetensors weights that fits this machine."
        ) from error


def with_stand_in(name: str, error: Exception) -> str:
    """Why a model is not answering, and what answers in its place."""
    return str(error) if name == BUILTIN else f"{error} Until then, {BUILTIN} answers."


def _check_fit(name: str, folder: Path, bytes_a_weight: int) -> None:
    stored = sum(file.stat().st_size for file in folder.glob("*.safetensors"))
    needed, free = stored * bytes_a_weight / 2, psutil.virtual_memory().available  # stored in bf16
    if needed > free:
        raise OshaberiError(
            f"{name} needs {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free. "
            "Choose a smaller model."
        )
