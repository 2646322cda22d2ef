"""Tiny translators of each family, trained on the spot on a toy language.

A sentence is a colour, an animal and a place in any order, in Cyrillic or Turkish. English always
has them in that order, so the right alignment is known and is not the diagonal.
"""

import io
import itertools
import json
import random
import subprocess
from pathlib import Path

import sentencepiece
import torch
import transformers as hf

from advqa.core.predictions import CandidateSpan, Prediction

KINDS = [
    {"жёлтый": "yellow", "kırmızı": "red", "yeşil": "green"},
    {"ёж": "hedgehog", "кошка": "cat", "kurbağa": "frog"},
    {"İlçe": "town", "море": "sea", "dağ": "hill"},
]
LEXICON = {word: english for kind in KINDS for word, english in kind.items()}
PAIRS = [
    (" ".join(order), " ".join(map(LEXICON.get, words)))
    for words in itertools.product(*KINDS)
    for order in itertools.permutations(words)
]
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>"]


def sentencepiece_model(path, side=slice(None)):
    """Returns the pieces. Every word of the toy language is one; other text falls apart."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(text for pair in PAIRS for text in pair[side]),
        model_writer=model,
        model_type="bpe",
        vocab_size=500,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
    return [processor.id_to_piece(id) for id in range(3, len(processor))]


def merges():
    """BPE merges that join each word of the toy language from its end."""
    pairs = []
    for word in [*LEXICON, *LEXICON.values()]:
        pairs += [(word[i], word[i + 1 :] + "</w>") for i in reversed(range(len(word) - 1))]
    return list(dict.fromkeys(pairs))


def vocabulary(path, tokens):
    ids = {token: id for id, token in enumerate(dict.fromkeys([*SPECIALS, *tokens]))}
    path.write_text(json.dumps(ids))
    return ids


def sizes(**more):
    return {
        "d_model": 32,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "encoder_attention_heads": 1,
        "decoder_attention_heads": 1,
        "encoder_ffn_dim": 32,
        "decoder_ffn_dim": 32,
        "max_position_embeddings": 64,
        "dropout": 0.0,
        "attention_dropout": 0.0,
        "encoder_layerdrop": 0.0,
        "decoder_layerdrop": 0.0,
        "init_std": 0.1,
        "scale_embedding": True,
        "pad_token_id": 1,
        "eos_token_id": 2,
        "decoder_start_token_id": 2,
    } | more


def marian(scratch):
    pieces = sentencepiece_model(scratch / "source.spm", slice(0, 1))
    pieces += sentencepiece_model(scratch / "target.spm", slice(1, 2))
    ids = vocabulary(scratch / "vocab.json", pieces)
    files = (str(scratch / name) for name in ("source.spm", "target.spm", "vocab.json"))
    tokenizer = hf.MarianTokenizer(*files, source_lang="ru", target_lang="en")
    config = hf.MarianConfig(**sizes(vocab_size=len(ids), decoder_start_token_id=1))
    return hf.MarianMTModel(config), tokenizer, None


def fsmt(scratch):
    """Its two vocabularies differ, as those of the real Russian model do."""
    vocabulary(scratch / "source.json", [f"{word}</w>" for word in LEXICON])
    ids = vocabulary(scratch / "target.json", [f"{word}</w>" for word in LEXICON.values()])
    (scratch / "merges.txt").write_text("".join(f"{a} {b} 1\n" for a, b in merges()), "utf-8")
    files = (str(scratch / name) for name in ("source.json", "target.json", "merges.txt"))
    tokenizer = hf.FSMTTokenizer(["ru", "en"], *files)
    config = hf.FSMTConfig(
        langs=["ru", "en"], src_vocab_size=len(ids), tgt_vocab_size=len(ids), **sizes()
    )
    labels = [[*(ids[f"{word}</w>"] for word in english.split()), 2] for _, english in PAIRS]
    return hf.FSMTForConditionalGeneration(config), tokenizer, labels


def m2m100(scratch):
    ids = vocabulary(scratch / "vocab.json", sentencepiece_model(scratch / "both.spm"))
    files = (str(scratch / name) for name in ("vocab.json", "both.spm"))
    tokenizer = hf.M2M100Tokenizer(*files, src_lang="ru", tgt_lang="en")
    config = hf.M2M100Config(**sizes(vocab_size=len(ids) + 108))
    return hf.M2M100ForConditionalGeneration(config), tokenizer, None


def nllb(scratch):
    ids = vocabulary(scratch / "vocab.json", sentencepiece_model(scratch / "both.spm"))
    halves = [(piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece))]
    pairs = [(first, second) for first, second in halves if first in ids and second in ids]
    tokenizer = hf.NllbTokenizer(ids, pairs, src_lang="rus_Cyrl", tgt_lang="eng_Latn")
    config = hf.M2M100Config(**sizes(vocab_size=len(tokenizer)))
    return hf.M2M100ForConditionalGeneration(config), tokenizer, None


def t5(scratch):
    words = [*LEXICON, *LEXICON.values(), "translate", "Russian", "to", "English:"]
    pieces = ["<pad>", "</s>", "<unk>", "▁", *(f"▁{word}" for word in words)]
    tokenizer = hf.T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
    config = hf.T5Config(
        vocab_size=len(tokenizer),
        d_model=32,
        d_kv=32,
        d_ff=32,
        num_layers=1,
        num_heads=1,
        dropout_rate=0.0,
        decoder_start_token_id=0,
    )
    return hf.T5ForConditionalGeneration(config), tokenizer, None


FAMILIES = {make.__name__: make for make in (marian, fsmt, m2m100, nllb, t5)}


def train_transformers(family, scratch):
    """Returns the folder of a model that knows the toy language."""
    torch.manual_seed(0)
    model, tokenizer, labels = FAMILIES[family](scratch)
    prompt = "translate Russian to English: " if family == "t5" else ""
    inputs = tokenizer([prompt + source for source, _ in PAIRS], return_tensors="pt")["input_ids"]
    labels = torch.tensor(labels or tokenizer(text_target=[e for _, e in PAIRS])["input_ids"])
    start = torch.full((len(labels), 1), model.config.decoder_start_token_id)
    forced = torch.cat([start, labels[:, :-1]], dim=1)
    # An encoder that mixes nothing leaves each word in its place, where attention must fetch it.
    for name, weight in model.get_encoder().named_parameters():
        if name.endswith(("out_proj.weight", "fc2.weight", "o.weight")):
            weight.requires_grad_(False).zero_()
        elif "embed_tokens" in name:
            torch.nn.init.normal_(weight, std=0.3)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(100):
        rows = torch.randperm(len(PAIRS))[:32]
        loss = model(
            inputs[rows], decoder_input_ids=forced[rows], labels=labels[rows], use_cache=False
        ).loss
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    if family in ("m2m100", "nllb"):  # The back end must set the languages itself.
        tokenizer.src_lang = tokenizer.tgt_lang = "fr" if family == "m2m100" else "fra_Latn"
    model.save_pretrained(scratch / family)
    tokenizer.save_pretrained(scratch / family)
    return scratch / family


def train_fairseq(python, folder, encode):
    """Train with fairseq's own commands. Leaves checkpoints and dictionaries in `folder`."""
    pairs = random.Random(0).sample(PAIRS, len(PAIRS))
    for side, language in enumerate(("ru", "en")):
        text = "".join(f"{encode(pair[side])}\n" for pair in pairs)
        (folder / f"toy.{language}").write_text(text, "utf-8")
    commands = [
        "fairseq-preprocess -s ru -t en --trainpref toy --destdir . --dataset-impl raw",
        "fairseq-train . -s ru -t en --dataset-impl raw --cpu --arch transformer --seed 1 "
        "--encoder-layers 0 --decoder-layers 1 --encoder-embed-dim 32 --decoder-embed-dim 32 "
        "--encoder-ffn-embed-dim 32 --decoder-ffn-embed-dim 32 --encoder-attention-heads 1 "
        "--decoder-attention-heads 1 --max-source-positions 64 --max-target-positions 64 "
        "--dropout 0 --optimizer adam --lr 0.005 --batch-size 54 --max-epoch 40 --num-workers 0 "
        "--save-interval 10 --save-dir . --valid-subset train --disable-validation "
        "--criterion label_smoothed_cross_entropy --label-smoothing 0.1",
    ]
    for command in commands:
        program, *arguments = command.split()
        done = subprocess.run(
            [Path(python).with_name(program), *arguments],
            cwd=folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr[-2000:]


class PointingReader:
    """Answers with the last place of the first of its texts; all of them are candidates."""

    def __init__(self, *texts):
        self.texts = texts

    def predict(self, examples):
        self.seen = examples
        return [self._answer(example) for example in examples]

    def _answer(self, example):
        starts = [example.context.rindex(text) for text in self.texts]
        candidates = tuple(
            CandidateSpan(text, start, start + len(text), -rank, 0.5)
            for rank, (text, start) in enumerate(zip(self.texts, starts, strict=True))
        )
        best = candidates[0]
        return Prediction(example.id, best.text, best.start, best.end, 0.5, -2.0, candidates)
