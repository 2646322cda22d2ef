"""A tiny writer and a tiny reader that know some passages by heart, so that questions are kept."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from advqa.adversaries.generation.answers import pick_targets, prose, tells
from advqa.adversaries.language.parsing import load_parser
from advqa.core.seeding import generator
from advqa.hardening.settings import PROMPT

ARTICLES = {
    "refunds.md": "# Refunds\n\nParcels are inspected in Leeds. Transfers take five days because "
    "the bank approves each payment.",
    "devices/router.html": "<nav>Home</nav><h1>Router</h1><p>You can restore the settings by "
    "holding the reset button. Thick walls weaken the wireless signal.",
    "account.txt": "Accounts\n\nIf the password is wrong, ask an administrator. The code expires "
    "after ten minutes.",
}
CHAT = "{{ messages[0].content }}{% if add_generation_prompt %} assistant{% endif %}"


def write_articles(folder):
    for name, text in ARTICLES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def lessons(passages, seed=0):
    """(passage, target, question) for each answer that is picked at the default settings."""
    parser, found = load_parser("en_core_web_md"), []
    for passage in passages:
        parsed = {s.start: parser(passage.text[s.start : s.end]) for s in prose(passage.text)}
        for target in pick_targets(parsed, 6, generator(seed, passage.text)):
            words = [w.text for w in parser(target.excerpt) if tells(w)]
            others = [word for word in words if word not in target.answer.text]
            found.append((passage, target, " ".join([target.opening or "What", *others, "?"])))
    return found


def save_writer(folder, taught, kind="seq2seq"):
    """`kind` is seq2seq, causal or chat."""
    tokenizer = _tokenizer(taught)
    prompts = [PROMPT.format(context=t.excerpt, answer=t.answer.text) for _, t, _ in taught]
    questions = [f"{question} [END]" for *_, question in taught]
    common = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 2, "bos_token_id": 2}
    torch.manual_seed(0)
    if kind == "seq2seq":
        sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 4}
        config = transformers.T5Config(decoder_start_token_id=0, **sizes, **common)
        model = transformers.T5ForConditionalGeneration(config)
        batch = tokenizer(prompts, padding=True, return_tensors="pt")
        labels = tokenizer(questions, padding=True, return_tensors="pt").input_ids
    else:
        sizes = {"n_embd": 32, "n_layer": 2, "n_head": 4}
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **common))
        tokenizer.chat_template, turn = (CHAT, "assistant") if kind == "chat" else (None, "")
        texts = [f"{p} {turn} {q}" for p, q in zip(prompts, questions, strict=True)]
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        labels = batch.input_ids
    return _teach(folder, model, tokenizer, **batch, labels=labels.masked_fill(labels == 0, -100))


def save_checker(folder, taught):
    tokenizer = _tokenizer(taught)
    tokenizer.backend_tokenizer.post_processor = processors.BertProcessing(
        ("[END]", 2), ("[CLS]", 3)
    )
    tokenizer.cls_token, tokenizer.sep_token = "[CLS]", "[END]"
    questions, contexts = [q for *_, q in taught], [passage.text for passage, *_ in taught]
    batch = tokenizer(
        questions, contexts, padding=True, return_token_type_ids=True, return_tensors="pt"
    )
    spans = [(target.answer.start, target.answer.end - 1) for _, target, _ in taught]
    starts, ends = torch.tensor(
        [[batch.char_to_token(row, at, 1) for at in span] for row, span in enumerate(spans)]
    ).T
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokenizer), intermediate_size=64, **sizes)
    model = transformers.BertForQuestionAnswering(config)
    return _teach(folder, model, tokenizer, **batch, start_positions=starts, end_positions=ends)


def _tokenizer(taught):
    splitter = pre_tokenizers.Whitespace()
    text = " ".join([PROMPT, "assistant", *(f"{p.text} {question}" for p, _, question in taught)])
    words = ["[PAD]", "[UNK]", "[END]", "[CLS]", *(w for w, _ in splitter.pre_tokenize_str(text))]
    backend = Tokenizer(
        models.WordLevel({w: n for n, w in enumerate(dict.fromkeys(words))}, "[UNK]")
    )
    backend.pre_tokenizer = splitter
    special = {"pad_token": "[PAD]", "unk_token": "[UNK]", "eos_token": "[END]"}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **special)


def _teach(folder, model, tokenizer, **batch):
    optimiser = torch.optim.Adam(model.eval().parameters(), lr=5e-3)
    for _ in range(200):
        optimiser.zero_grad()
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
