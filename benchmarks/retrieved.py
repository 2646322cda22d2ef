"""Questions on several passages, as behind a retriever. As a script, it writes them to a file."""

import argparse
from dataclasses import replace
from itertools import islice

from advqa.adversaries import Bank
from advqa.core import Example, sample, write_examples
from advqa.core.catalogue import load_data
from advqa.core.words import whole_words

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
HELP = "a file or a name; questions with one passage get four wrong ones from BM25"


def retrieved(data: str, questions: int = 400) -> list[Example]:
    """A sample of the questions, under their own ids.

    Unless the data has several passages already, each gets the best matches among all of the
    data's passages that lack its answer.
    """
    pool = load_data(data).examples
    asked = sample(pool, questions)
    if any(example.passages for example in asked):
        return asked
    made = Bank(asked, pool=pool).attack(["add-passages"]).examples
    return [
        replace(e, id=str(e.parent_id), parent_id=None, adversary=None, inserted=(), origin=None)
        for e in made
    ]


def densely_retrieved(asked: list[Example], encoder: str = ENCODER) -> list[Example]:
    """Each question's own passage among the four nearest by embedding that lack its answer.

    The library is all the passages of `asked`.
    """
    import torch
    from transformers import AutoModel, AutoTokenizer

    model, tokenizer = AutoModel.from_pretrained(encoder), AutoTokenizer.from_pretrained(encoder)

    @torch.no_grad()
    def embedded(text: str) -> torch.Tensor:
        inputs = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
        return torch.nn.functional.normalize(model(**inputs).last_hidden_state.mean(1))[0]

    library = sorted({text for example in asked for text in example.passage_texts})
    vectors, rows = torch.stack(list(map(embedded, library))), []
    for e in (example for example in asked if example.answers):
        nearest = (library[at] for at in (vectors @ embedded(e.question)).argsort(descending=True))
        wrong = (text for text in nearest if not whole_words(e.gold_texts, text))
        passages = [e.passage_texts[e.passage_at(e.answers[0].start)], *islice(wrong, 4)]
        rows.append(Example.from_passages(e.id, e.question, passages, e.gold_texts))
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help=HELP)
    parser.add_argument("out", help="a .jsonl file")
    parser.add_argument("--dense", action="store_true", help="find the wrong ones by embedding")
    options = parser.parse_args()
    found = retrieved(options.data)
    write_examples(densely_retrieved(found) if options.dense else found, options.out)
