"""The terms on which Hugging Face models are loaded: none of their code, and no pickle unasked."""

import os
from typing import Any

ALLOW_PICKLE = "ADVQA_ALLOW_PICKLE"


def safe_weights() -> dict[str, Any]:
    """Keyword arguments for a model's `from_pretrained`."""
    # Else transformers asks a hosted service to convert a model that has no safetensors.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    allowed = os.environ.get(ALLOW_PICKLE) == "1"
    return {"trust_remote_code": False, "use_safetensors": None if allowed else True}


def loading_failure(error: Exception) -> str:
    """Why `from_pretrained` failed, in one line."""
    cause = str(error).strip().partition("\n")[0][:200]
    if isinstance(error, OSError) and "safetensors" in str(error):
        cause += f" To load a pytorch_model.bin that you trust, set {ALLOW_PICKLE}=1"
    return cause
