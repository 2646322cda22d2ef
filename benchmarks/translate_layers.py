"""F1 of Translate-Test by attention layer, on a sample of whole passages of tuning data.

The passages are translated and answered once, and aligned again for each layer.
"""

import argparse
from functools import cache
from pathlib import Path

from translate_readers import ResumingReader

from advqa.core.catalogue import load_data
from advqa.core.seeding import digest
from advqa.evaluation import score
from advqa.evaluation.translation import TranslateTest, TranslationSettings
from advqa.evaluation.translation.backends import load_translator


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--language", default="de")
    parser.add_argument("--translator", default="google/flan-t5-base")
    parser.add_argument("--model", default="deepset/roberta-base-squad2")
    parser.add_argument("--passages", type=int, default=25)
    parser.add_argument("--work", type=Path, default=Path("runs/translate"))
    args = parser.parse_args()

    examples = load_data(args.data).examples
    passages = sorted({example.passage_id for example in examples}, key=digest)[: args.passages]
    examples = [example for example in examples if example.passage_id in passages]
    print(f"{len(examples)} questions on {len(passages)} passages")
    settings = TranslationSettings(args.translator, args.language)
    reader = ResumingReader(args.model, args.work)
    translator = load_translator(settings)
    name, translate = translator.signature, cache(translator.translate)
    translator.translate = lambda sentences: translate(tuple(sentences))
    for layer in range(translator.depth):
        translator.layer, translator.signature = layer, f"{name}|{layer}"
        test = TranslateTest(settings, args.work, translator=translator)
        result = score(examples, test.predict(reader, examples))
        print(f"layer {layer:2}: F1 {result.f1:.1f}, exact {result.exact:.1f}", flush=True)


if __name__ == "__main__":
    main()
