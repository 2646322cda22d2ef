"""F1 of one English reader on other languages' data, with and without Translate-Test.

Translations and logits are kept, so an interrupted run resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from advqa.core import sample
from advqa.core.catalogue import load_data
from advqa.evaluation import compare, score
from advqa.evaluation.translation import TranslateTest, TranslationSettings
from advqa.reader import Reader
from advqa.training.logit_cache import CachedReader


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--language", default="de")
    parser.add_argument("--scorer", default="squad")
    parser.add_argument("--translator", default="google/flan-t5-base")
    parser.add_argument("--model", default="deepset/roberta-base-squad2")
    parser.add_argument("--limit", type=int, help="a sample of this many questions, seed 0")
    parser.add_argument("--work", type=Path, default=Path("runs/translate"))
    parser.add_argument("--layers", type=int, nargs="*", default=[], help="also align by these")
    args = parser.parse_args()

    examples = sample(load_data(args.data).examples, args.limit)
    reader = CachedReader(Reader.load(args.model, abstain="never"))
    settings = TranslationSettings(args.translator, args.language)
    test = TranslateTest(settings, args.work)
    print(f"{len(examples)} questions; {test.signature}", flush=True)

    def scored(name, predictions):
        result = score(examples, predictions, scorer=args.scorer, language=args.language)
        print(f"{name}: F1 {result.interval('f1')}, exact {result.exact:.1f}", flush=True)
        return result

    translated = scored("Translate-Test", test.predict(reader, examples))
    print(test.counts, flush=True)
    untranslated = scored("No translation", reader.predict(examples))
    print(f"Paired difference: {compare(untranslated, translated)}")
    for layer in args.layers:
        aligned = TranslateTest(replace(settings, attention_layer=layer), args.work)
        scored(f"Attention layer {layer}", aligned.predict(reader, examples))


if __name__ == "__main__":
    main()
