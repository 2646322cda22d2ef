"""Tiny models, made on the spot so that tests download nothing."""

import string
from collections import Counter

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import BertConfig, BertForQuestionAnswering, PreTrainedTokenizerFast

from advqa.core import bundled_sample

SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


def tiny_tokenizer():
    """WordPiece over single characters and the bundled sample's repeated words."""
    splitter = pre_tokenizers.BertPreTokenizer()
    text = " ".join(f"{e.question} {e.context}" for e in bundled_sample()).lower()
    counts = Counter(word for word, _ in splitter.pre_tokenize_str(text))
    letters = string.ascii_lowercase + string.digits + string.punctuation
    words = sorted(word for word, count in counts.items() if count > 1)
    tokens = dict.fromkeys([*SPECIALS, *letters, *(f"##{c}" for c in letters), *words])
    backend = Tokenizer(models.WordPiece({t: i for i, t in enumerate(tokens)}, unk_token="[UNK]"))
    backend.normalizer = normalizers.BertNormalizer()
    backend.pre_tokenizer = splitter
    backend.decoder = decoders.WordPiece()
    backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_input_names=["input_ids", "token_type_ids", "attention_mask"],
        **dict(zip(["pad_token", "unk_token", "cls_token", "sep_token"], SPECIALS, strict=True)),
    )


def save_tiny_model(folder, seed=0, **config):
    """Save a random two-layer BERT reader; `config` overrides fields of its BertConfig."""
    tokenizer = tiny_tokenizer()
    sizes = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
    }
    torch.manual_seed(seed)
    BertForQuestionAnswering(BertConfig(**sizes | config)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
