"""A pretrained text encoder from Hugging Face as the learner."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from advgame.errors import InputError
from advgame.game.losses import CrossEntropy, Loss
from advgame.game.players.learner import Learner
from advgame.game.setup import evaluation_mode

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_MAX_TOKENS = 128
SCORED_AT_ONCE = 64


def pretrained(auto_class: str, model: str) -> Any:
    """Load a part of a `model`, by its name on the Hub or its folder, with a transformers class."""
    try:
        import transformers
    except ImportError as error:
        raise InputError("a text encoder needs transformers: install the extra [text]") from error
    try:
        return getattr(transformers, auto_class).from_pretrained(model, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {model}: {error}") from error


class Tokens:
    """Turns texts into a model's inputs. Each keeps its first `max_tokens` tokens."""

    def __init__(self, model: str, max_tokens: int) -> None:
        self.tokenizer = pretrained("AutoTokenizer", model)
        limit = self.tokenizer.model_max_length
        if not (isinstance(max_tokens, int) and 2 < max_tokens <= limit):
            raise InputError(f"max_tokens must be from 3 to {limit:,}, not {max_tokens!r}")
        self.max_tokens = max_tokens

    def __call__(self, texts: Sequence[str]) -> dict[str, Tensor]:
        options = {"padding": True, "truncation": True, "max_length": self.max_tokens}
        return dict(self.tokenizer(list(texts), return_tensors="pt", **options))


class TextEncoder(Learner):
    """Averages an encoder's outputs over a text's tokens, and gives each of two classes a logit.

    Args:
        model: Its name on Hugging Face's Hub, or a folder.
        max_tokens: The tokens of a text that are read.
        reg: As for `Learner`. It pulls the weights towards 0, and not towards the pretrained ones.
        loss: By default `CrossEntropy`.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        reg: float = 0.0,
        loss: Loss | None = None,
    ) -> None:
        super().__init__(reg, loss or CrossEntropy())
        self.tokens = Tokens(model, max_tokens)
        self.encoder = pretrained("AutoModel", model).float().train()
        positions = getattr(self.encoder.config, "max_position_embeddings", max_tokens)
        if max_tokens > positions:
            raise InputError(f"max_tokens must be at most {positions:,}, not {max_tokens:,}")
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler.requires_grad_(False)  # DDP refuses parameters without a gradient
        self.head = nn.Linear(self.encoder.config.hidden_size, 2)

    def forward(self, x: Mapping[str, Tensor]) -> Tensor:
        mask = x["attention_mask"][..., None]
        outputs = self.encoder(**x).last_hidden_state
        return self.head((outputs * mask).sum(1) / mask.sum(1))

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        """Return each text's log-odds of the positive class."""
        if isinstance(texts, str):
            raise InputError("give a list of texts, and not one string")
        texts = list(texts)
        by_length = np.argsort([len(text) for text in texts])  # for the least padding
        scores = np.zeros(len(texts))
        device = self.head.weight.device
        with evaluation_mode(self), torch.inference_mode():
            for start in range(0, len(texts), SCORED_AT_ONCE):
                rows = by_length[start : start + SCORED_AT_ONCE]
                inputs = self.tokens([texts[row] for row in rows])
                logits = self({key: value.to(device) for key, value in inputs.items()})
                scores[rows] = (logits[:, 1] - logits[:, 0]).numpy(force=True)
        return scores
