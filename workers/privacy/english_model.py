"""The English model, dslim/distilbert-NER, run as 8-bit integers by CTranslate2.

Its published weights are converted on first use. CTranslate2's own converter would need PyTorch.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import orjson

from ...schemas.errors import InputError

_REPOSITORY = "dslim/distilbert-NER"
_REVISION = "dfa2838a127384aabb82ed7719e16dab84c42a2a"
_LAYERS, _HEADS = 6, 12
_LABEL_COLUMNS = {"person": [1, 2], "place": [5, 6]}
_BATCH_TOKENS = 128
_THREADS = min(os.cpu_count() or 1, 4)


def in_vocabulary(word: str) -> bool:
    """Whether the word, in this very case, is common enough in English to be one token."""
    return word in _vocabulary(_folder())


def word_chances(sentences: list[list[str]]) -> Iterator[tuple[int, list[Any]]]:
    """Each sentence's position, and for each word the probability of person and place by token."""
    tokens = [list(map(_tokens, words)) for words in sentences]
    start, end = (_vocabulary(_folder())[mark] for mark in ("[CLS]", "[SEP]"))
    for at, chances in _token_chances([[start, *chain(*words), end] for words in tokens]):
        yield at, np.split(chances, np.cumsum([1, *map(len, tokens[at])]))[1:-1]


@lru_cache(maxsize=2**16)
def _tokens(word: str) -> list[int]:
    return _tokenizer().encode(word).ids[1:-1][: len(word)]


@cache
def _tokenizer() -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(_folder() / "tokenizer.json")).compile()


@cache
def _vocabulary(folder: Path) -> dict[str, int]:
    return orjson.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]


def _token_chances(sequences: list[list[int]]) -> Iterator[tuple[int, Any]]:
    """Batches of like length, one on each core, which is quicker than all cores on each."""
    waiting = sorted(range(len(sequences)), key=lambda at: len(sequences[at]))
    batches: list[list[int]] = []
    while waiting:
        count = max(1, _BATCH_TOKENS // len(sequences[waiting[-1]]))
        batches.append(waiting[-count:])
        del waiting[-count:]
    if batches:
        run = partial(_forward, *_model())
        with ThreadPoolExecutor(_THREADS) as pool:
            results = pool.map(run, ([sequences[at] for at in batch] for batch in batches))
            yield from zip(chain(*batches), chain.from_iterable(results), strict=True)


def _forward(encoder: Any, weight: Any, bias: Any, batch: list[list[int]]) -> Any:
    states = np.array(encoder.forward_batch(batch).last_hidden_state)
    # Not `@`: NumPy's idle threads would spin on the cores that the encoder needs.
    odds = np.exp(np.einsum("btd,ld->btl", states, weight) + bias)
    chances = odds / odds.sum(axis=-1, keepdims=True)
    return np.stack([chances[..., columns].sum(axis=-1) for columns in _LABEL_COLUMNS.values()], -1)


@cache
def _model() -> tuple[Any, Any, Any]:
    import ctranslate2

    head = np.load(_folder() / "head.npz")
    encoder = ctranslate2.Encoder(
        str(_folder()), compute_type="int8", inter_threads=_THREADS, intra_threads=1
    )
    return encoder, head["weight"], head["bias"]


@cache
def _folder() -> Path:
    from huggingface_hub import cached_assets_path

    folder = cached_assets_path("evalfleet", _REPOSITORY) / _REVISION
    if not folder.exists():
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (converted := Path(scratch, "model")).mkdir()
            _convert(converted)
            with suppress(OSError):  # another process was first
                converted.rename(folder)
    return folder


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(_REPOSITORY, name, revision=_REVISION))
    except Exception as error:
        raise InputError(
            f"masking names needs the model {_REPOSITORY}, which could not be downloaded"
            f" ({type(error).__name__}); allow the Hugging Face Hub once, or copy HF_HOME from a machine that has it"
        ) from None


def _convert(folder: Path) -> None:
    from ctranslate2.specs import Activation, TransformerEncoderModelSpec, TransformerEncoderSpec
    from safetensors import safe_open

    weights = _download("model.safetensors")
    (folder / "tokenizer.json").write_bytes(_download("tokenizer.json").read_bytes())

    def tensor(name: str) -> Any:
        with safe_open(weights, "numpy") as file:  # opened each time, so that its pages do not pile up
            return file.get_tensor(name)

    def quantise(target: Any, matrix: Any) -> None:
        target.weight_scale = 127 / np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
        matrix *= target.weight_scale[:, None]
        target.weight = np.rint(matrix, out=matrix).astype(np.int8)

    def linear(target: Any, *names: str) -> None:
        quantise(target, np.concatenate([tensor(f"{name}.weight") for name in names]))
        target.bias = np.concatenate([tensor(f"{name}.bias") for name in names])

    def norm(target: Any, name: str) -> None:
        target.gamma, target.beta = tensor(f"{name}.weight"), tensor(f"{name}.bias")

    encoder: Any = TransformerEncoderSpec(
        _LAYERS, _HEADS, pre_norm=False, activation=Activation.GELU, layernorm_embedding=True
    )
    encoder.scale_embeddings = False
    quantise(encoder.embeddings[0], tensor("distilbert.embeddings.word_embeddings.weight"))
    encoder.position_encodings.encodings = tensor("distilbert.embeddings.position_embeddings.weight")
    norm(encoder.layernorm_embedding, "distilbert.embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        name = f"distilbert.transformer.layer.{number}"
        linear(layer.self_attention.linear[0], *(f"{name}.attention.{part}_lin" for part in "qkv"))
        linear(layer.self_attention.linear[1], f"{name}.attention.out_lin")
        norm(layer.self_attention.layer_norm, f"{name}.sa_layer_norm")
        linear(layer.ffn.linear_0, f"{name}.ffn.lin1")
        linear(layer.ffn.linear_1, f"{name}.ffn.lin2")
        norm(layer.ffn.layer_norm, f"{name}.output_layer_norm")
    spec: Any = TransformerEncoderModelSpec(encoder)
    vocabulary = _vocabulary(folder)
    spec.register_vocabulary(sorted(vocabulary, key=vocabulary.__getitem__))
    spec.config.unk_token, spec.config.layer_norm_epsilon = "[UNK]", 1e-12
    spec.validate()
    spec.save(str(folder))
    np.savez(folder / "head.npz", weight=tensor("classifier.weight"), bias=tensor("classifier.bias"))
