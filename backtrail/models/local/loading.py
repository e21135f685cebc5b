"""Load a model and its tokenizer from a folder, the cache or the hub."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers

from backtrail.support.errors import InputError

Loaded = TypeVar("Loaded")
library: Any = transformers
_RELATIVE_CONTEXT = 4096
"""For models such as T5, whose positions are relative and set no limit of their own."""


def load_as(kind: Callable[..., Loaded], provider: str, name: str) -> Loaded:
    folder = Path(name).expanduser()
    library.logging.set_verbosity_error()
    library.logging.disable_progress_bar()
    try:
        try:  # The cache first, so that a model that is here never waits for the network.
            return kind(str(folder) if folder.is_dir() else name, local_files_only=True)
        except OSError:
            return kind(name)
    except InputError:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0][:300]
        raise InputError(
            f"{provider}:{name} is neither a folder with a model, nor a model that could be "
            f"downloaded from huggingface.co. ({reason})"
        ) from None


class Pretrained:
    """A network of the class `kind`, on an accelerator if there is one."""

    def __init__(self, kind: Any, name: str, config: Any, **where: Any) -> None:
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self.accelerated = self._device != "cpu"
        precision = "auto" if self.accelerated else torch.float32
        network, report = kind.from_pretrained(
            name, dtype=precision, output_loading_info=True, **where
        )
        self._network = network.to(self._device).eval()
        self._missing = sorted(report["missing_keys"])
        """Weights that the files lack, and that transformers has filled at random."""
        self._tokenizer = library.AutoTokenizer.from_pretrained(name, **where)
        self.template = str(self._tokenizer.chat_template or "")
        self._text_config = config if config.is_encoder_decoder else config.get_text_config()
        positions = getattr(self._text_config, "max_position_embeddings", None) or 0
        self.context: int = positions if positions > 0 else _RELATIVE_CONTEXT
        commit = getattr(config, "_commit_hash", None)
        self.revision = f"{name}@{commit[:12]}" if commit else name
