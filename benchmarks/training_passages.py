"""Two losses for questions on several passages, from one DistilBERT and on the same steps.

`null` is the loop's: each window is normalised by itself, and a wrong passage is taught "no
answer". `shared` is that of Clark and Gardner (2018): one softmax over all of a question's
windows. Only the top layers train, so the output of the others is computed once for both.
"""

import argparse
import json
import math
import re
from collections import Counter
from copy import deepcopy
from pathlib import Path
from statistics import fmean

import torch
from retrieved import HELP, retrieved
from torch import nn
from training_workload import print_table

from advqa.core import Answer, Example, sample
from advqa.core.catalogue import load_data
from advqa.core.predictions import Prediction
from advqa.evaluation import score
from advqa.evaluation.statistics import paired_difference
from advqa.reader import Reader
from advqa.training.loop import schedule

QUESTIONS_A_STEP, WRONG_PASSAGES, LONGEST_ANSWER = 5, 2, 30


def training_rows(path, count):
    """Each question on its own passage and on the best BM25 matches of its article that lack the
    answer. Only passages of up to 110 words are used, to save time."""
    short = [e for e in load_data(path).examples if e.answers and len(e.context.split()) <= 110]
    rows = []
    for example in sample(short, count, 0):
        article = {e.context for e in short if e.title == example.title}
        bags = {text: Counter(re.findall(r"\w+", text.lower())) for text in sorted(article)}
        mean = fmean(bag.total() for bag in bags.values())
        ranks = Counter(dict.fromkeys(bags, 0.0))
        for word in sorted(set(re.findall(r"\w+", example.question.lower()))):
            holders = [text for text, bag in bags.items() if word in bag]
            rarity = math.log((len(bags) + 1) / (len(holders) + 0.5))
            for text in holders:
                times, length = bags[text][word], bags[text].total() / mean
                ranks[text] += rarity * times / (times + 1.2 * (0.25 + 0.75 * length))
        gold = example.answers[0].text.lower()
        wrong = [text for text, _ in ranks.most_common() if gold not in text.lower()]
        rows.append([example, *(Example("", example.question, t) for t in wrong[:WRONG_PASSAGES])])
    return rows


def test_rows(path, count):
    """Each question, and the same as one example for each of its passages."""
    rows = []
    for row in retrieved(path, count):
        gold = row.answers[0]
        parts = [
            Example(
                row.id,
                row.question,
                text,
                [Answer(gold.text, gold.start - span.start)] if span.contains(gold.span) else [],
            )
            for span, text in zip(row.passages, row.passage_texts, strict=True)
        ]
        rows.append((row, parts))
    return rows


@torch.no_grad()
def encode(reader, frozen, parts):
    """(example, window, the frozen layers' output) for each window of a question."""
    encoded = []
    for part in parts:
        for window in reader.windower.cut(part):
            hidden = reader.model.distilbert.embeddings(torch.tensor(window.input_ids)[None].long())
            encoded.append((part, window, frozen(hidden)[0]))
    return encoded


def loss_of(name, top, encoded):
    logits = [top(hidden[None])[0].T for *_, hidden in encoded]
    targets = [torch.tensor(window.target) for _, window, _ in encoded]
    if name == "null":
        return torch.stack(list(map(nn.functional.cross_entropy, logits, targets))).mean()
    right = [
        pair[[0, 1], target]
        for pair, target, (_, window, _) in zip(logits, targets, encoded, strict=True)
        if window.answer
    ]
    return (torch.cat(logits, 1).logsumexp(1) - torch.stack(right).logsumexp(0)).mean()


def fit(name, top, questions, rate):
    optimizer = torch.optim.AdamW(top.parameters(), fused=True)
    steps = len(questions) // QUESTIONS_A_STEP
    for step in range(steps):
        for encoded in questions[step::steps][:QUESTIONS_A_STEP]:
            (loss_of(name, top, encoded) / QUESTIONS_A_STEP).backward()
        nn.utils.clip_grad_norm_(top.parameters(), 1.0)
        optimizer.param_groups[0]["lr"] = rate * schedule(step, steps, 0.1)
        optimizer.step()
        optimizer.zero_grad()
    return top


@torch.no_grad()
def best_spans(top, encoded):
    """Each window's best span, its score, the null's, and whether the passage is the right one."""
    found = []
    for part, window, hidden in encoded:
        logits = top(hidden[None])[0].T
        starts, ends = logits[:, window.context_start :][:, : len(window.offsets)]
        allowed = torch.ones(len(starts), len(starts)).triu().tril(LONGEST_ANSWER - 1).log()
        best, place = (starts[:, None] + ends + allowed).flatten().max(0)
        first, last = divmod(int(place), len(starts))
        text = part.context[window.offsets[first, 0] : window.offsets[last, 1]]
        null = float(logits[:, window.null_index].sum())
        found.append({"text": text, "span": float(best), "null": null, "right": bool(part.answers)})
    return found


RANKINGS = {
    "span score": lambda found: found["span"],
    "span less null": lambda found: found["span"] - found["null"],
    "the right passage alone": lambda found: (found["right"], found["span"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--squad", default="squad1-train", help="the questions to train on")
    parser.add_argument("--retrieved", default="squad1-even", help=HELP)
    parser.add_argument("--model", default="distilbert/distilbert-base-cased-distilled-squad")
    parser.add_argument("--train-questions", type=int, default=210)
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--layers", type=int, default=2, help="the top layers that train")
    parser.add_argument("--learning-rate", type=float, default=1e-4)
    parser.add_argument("--spans", type=Path, default=Path("spans.json"), help="kept and reused")
    args = parser.parse_args()
    tests = test_rows(args.retrieved, args.questions)
    if not args.spans.exists():
        reader = Reader.load(args.model, abstain="never", device="cpu")
        layers = reader.model.eval().distilbert.transformer.layer
        frozen = nn.Sequential(*layers[: -args.layers])
        base = nn.Sequential(*layers[-args.layers :], reader.model.qa_outputs)
        rows = training_rows(args.squad, args.train_questions)
        questions = [encode(reader, frozen, parts) for parts in rows]
        tops = {
            n: fit(n, deepcopy(base), questions, args.learning_rate) for n in ("null", "shared")
        }
        spans = []
        for _, parts in tests:
            encoded = encode(reader, frozen, parts)
            spans.append(
                {n: best_spans(top, encoded) for n, top in ({"base": base} | tops).items()}
            )
        args.spans.write_text(json.dumps(spans))
    report([row for row, _ in tests], json.loads(args.spans.read_text()))


def report(examples, spans):
    def f1s(name, rank):
        texts = [max(found[name], key=rank)["text"] for found in spans]
        answers = [Prediction(e.id, text) for e, text in zip(examples, texts, strict=True)]
        return [question.f1 for question in score(examples, answers).questions]

    passages, rows = [example.passage_id for example in examples], []
    for ranking, rank in RANKINGS.items():
        scores = {name: f1s(name, rank) for name in spans[0]}
        pairs = ("base", "null"), ("base", "shared"), ("null", "shared")
        gaps = [str(paired_difference(scores[a], scores[b], passages)) for a, b in pairs]
        rows.append([ranking, *(f"{fmean(values):.1f}" for values in scores.values()), *gaps])
    print_table(["ranked by", *spans[0], "null − base", "shared − base", "shared − null"], rows)


if __name__ == "__main__":
    main()
