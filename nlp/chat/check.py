"""Whether a fast path still gives what the plain one does."""

from torch import Tensor

from nlp.chat.model import Turn
from nlp.text.language import Language

# In nats a token. SmolLM2 loses about 0.01, and picks the same token 95 times in 100.
MOST_DIVERGENCE = 0.03

SAMPLES: dict[Language, Turn] = {
    "en": Turn(
        "I missed my train this morning, and then it started to rain. How was your day?",
        "Oh no, that sounds like a rough start! Mine was quiet. Did you get to work on time in "
        "the end? Maybe treat yourself to some hot soup and a good film tonight.",
    ),
    "zh": Turn(
        "今天早上我没赶上地铁，后来又下雨了。你今天过得怎么样？",
        "哎呀，真是不顺利！我今天挺清闲的。你最后按时到公司了吗？晚上喝碗热汤，看部好电影吧。",
    ),
    "ja": Turn(
        "今朝は電車に乗り遅れて、そのあと雨まで降ってきました。そちらはどんな一日でしたか？",
        "それは大変でしたね！こちらは静かな一日でした。仕事には間に合いましたか？"
        "今夜は温かいスープを飲んで、映画でも見てください。",
    ),
}


def agree(plain: Tensor, fast: Tensor) -> bool:
    """Compares two sets of logits (T, V) for one text, by mean Kullback-Leibler divergence."""
    plain, fast = plain.log_softmax(-1), fast.to(plain.device).log_softmax(-1)
    return bool((plain.exp() * (plain - fast)).sum(-1).mean() < MOST_DIVERGENCE)  # false for NaN
