"""A hub model, with a LoRA adapter on its upper layers.

The persona is twice as long as a usual example. So a batch is one row: the persona once, and then
each example, which sees the persona and itself and counts its positions from the persona's end.
That gives the same predictions and gradients as a row for each.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from peft.helpers import disable_input_dtype_casting
from torch import Tensor, nn
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from nlp.chat.model import Decoding, Prompt, Turn
from nlp.chat.template import Template
from nlp.chat.transformer.batch import Pair
from nlp.device import fast_dtype
from nlp.text.language import Language
from training.retrain.tuning import Recipe, mixed_precision, shared_length

RANK = 16
# No gradient flows below the adapted layers, so those keep no activations either.
ADAPTED_SHARE = 0.375
LONGEST_REPLY_TOKENS = 128
_ROUND_TO = 32  # tokens; the CPU compiles a kernel for each new matrix shape
_FLOAT_ATTENTION = "oshaberi_float"


class LoraStudent:
    recipe = Recipe(rate=1.5e-3, epochs=2, examples_a_step=8, anchors_a_step=5, anchor_weight=4.0)

    def __init__(self, base: str, folder: Path, language: Language, device: torch.device) -> None:
        local = {"local_files_only": True, "trust_remote_code": False}
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **local)
        network: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=fast_dtype(device), use_safetensors=True, **local
        )
        if device.type == "cpu" and network.config._attn_implementation == "sdpa":
            transformers.AttentionInterface.register(_FLOAT_ATTENTION, _float_attention)
            network.set_attn_implementation(_FLOAT_ATTENTION)
        adapter = peft.LoraConfig(
            r=RANK,
            lora_alpha=2 * RANK,
            target_modules=_upper_matrices(network),
            task_type="CAUSAL_LM",
        )
        self._network: Any = peft.get_peft_model(network.to(device).eval(), adapter)
        adapter.base_model_name_or_path = base  # peft has put the folder of a download here
        self._template, self._end = Template(tokenizer), tokenizer.eos_token_id
        self._language, self._device = language, device
        self.weights = [weight for weight in self._network.parameters() if weight.requires_grad]

    def encode(self, turn: Turn) -> Pair:
        asked = Prompt(turn.prompt, self._language)
        return Pair(
            self._template.render(asked, Decoding().context_tokens),
            [*self._template.encode(turn.reply), self._end][:LONGEST_REPLY_TOKENS],
        )

    def predict(self, pairs: Sequence[Pair]) -> Tensor:
        shared = shared_length(pairs)
        row = [(token, place, 0) for place, token in enumerate(pairs[0].prompt[:shared])]
        replying = list[int]()
        for owner, (prompt, reply) in enumerate(pairs, 1):
            own = [*prompt[shared:], *reply[:-1]]
            row += [(token, place, owner) for place, token in enumerate(own, shared)]
            replying += range(len(row) - len(reply), len(row))
        row += [row[-1]] * (-len(row) % _ROUND_TO)  # no earlier token sees the padding
        kept = torch.tensor(replying + [0] * (-len(replying) % _ROUND_TO), device=self._device)

        tokens, places, owners = torch.tensor(row, device=self._device).unbind(1)
        visible = ((owners[:, None] == owners) | (owners == 0)).tril()
        dtype = self._network.dtype
        mask = torch.zeros_like(visible, dtype=dtype).masked_fill(~visible, torch.finfo(dtype).min)
        with mixed_precision(self._device), disable_input_dtype_casting(self._network):
            logits: Tensor = self._network(
                input_ids=tokens[None],
                position_ids=places[None],
                attention_mask=mask[None, None],
                logits_to_keep=kept,
                use_cache=False,
            ).logits
        return logits[0, : len(replying)].log_softmax(-1, dtype=torch.float32)

    def save(self, folder: Path) -> None:
        # Left to decide for itself, peft asks the hub whether the vocabulary has grown.
        self._network.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink(missing_ok=True)  # a blank model card


def _upper_matrices(network: Any) -> list[str]:
    lowest = int(network.config.num_hidden_layers * (1 - ADAPTED_SHARE))
    return [
        name
        for name, module in network.named_modules()
        if isinstance(module, nn.Linear)
        and next((int(part) for part in name.split(".") if part.isdigit()), -1) >= lowest
    ]


def _float_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, **options: Any
) -> tuple[Tensor, None]:
    """On a CPU, attention's backward pass is several times slower in bf16."""
    if not (query.requires_grad or key.requires_grad or value.requires_grad):
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    with torch.autocast("cpu", enabled=False):
        mixed, _ = sdpa_attention_forward(
            module, query.float(), key.float(), value.float(), mask.float(), **options
        )
    return mixed.to(query.dtype), None
