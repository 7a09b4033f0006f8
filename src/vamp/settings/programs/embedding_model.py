"""The files of the small embedding model that runs on this machine."""

from pathlib import Path

from vamp.protocol.errors import VampError
from vamp.settings.home import cache_dir

MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = "onnx/model_quantized.onnx"
_FILES = [WEIGHTS, "config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"]


def model_folder() -> Path:
    return cache_dir() / "models" / MODEL


def is_downloaded() -> bool:
    folder = model_folder()
    return all((folder / name).exists() for name in _FILES)


def ensure_downloaded() -> None:
    if is_downloaded():
        return
    from huggingface_hub import hf_hub_download

    try:
        for name in _FILES:
            hf_hub_download(MODEL, name, local_dir=model_folder(), token=False)
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise VampError(f"Could not download {MODEL} from Hugging Face: {cause}. Check the network.") from error
