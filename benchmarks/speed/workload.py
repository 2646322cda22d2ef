"""What the benchmarks of speed share: a model, questions, a clock and a ceiling."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import DistilBertConfig, DistilBertForQuestionAnswering, PreTrainedTokenizerFast

from advqa.core import Example, bundled_sample, sample
from advqa.core.catalogue import load_data
from advqa.core.seeding import generator
from advqa.reader import Reader, ReaderSettings
from advqa.reader.hardware import pick_device, use_bf16


@dataclass(frozen=True)
class Workload:
    """`lengths` are those of the examples' windows, without padding."""

    reader: Reader
    examples: list[Example]
    lengths: list[int]
    bf16: bool
    cpu_time: bool

    def seconds(self, work: Callable[[], object]) -> float:
        clock = time.process_time if self.cpu_time else time.perf_counter
        device = torch.get_device_module(self.reader.model.device)
        device.synchronize()
        began = clock()
        work()
        device.synchronize()
        return clock() - began

    def forward_flops(self) -> float:
        """Operations in the matrix products of one pass over the real tokens."""
        model = self.reader.model
        weights = sum(m.weight.numel() for m in model.modules() if isinstance(m, torch.nn.Linear))
        attention = 4 * model.config.num_hidden_layers * model.config.hidden_size
        return float(sum(2 * weights * n + attention * n * n for n in self.lengths))

    def peak_flops(self) -> float:
        """The best rate of a large matrix product, in the precision under test."""
        device = self.reader.model.device
        size = 2048 if device.type == "cpu" else 8192
        dtype = torch.bfloat16 if self.bf16 else torch.float32
        matrix = torch.randn(size, size, dtype=dtype, device=device)
        return 2 * size**3 / min(self.seconds(lambda: matrix @ matrix) for _ in range(5))

    def describe(self) -> str:
        device = self.reader.model.device
        where = f"{torch.get_num_threads()} CPU threads"
        if device.type == "cuda":
            where = torch.cuda.get_device_name(device)
        return (
            f"{self.reader.model.config.model_type}, {len(self.lengths)} windows of "
            f"{sum(self.lengths) / len(self.lengths):.0f} tokens on average, {where}, "
            f"{'bf16' if self.bf16 else 'fp32'}, {'CPU' if self.cpu_time else 'wall'} time"
        )


def arguments(description: str | None, questions: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", help="by default a random DistilBERT, with no download")
    parser.add_argument("--data", help="a file or a name; by default the sample, lengthened")
    parser.add_argument("--questions", type=int, default=questions)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--precision", default="auto", choices=["auto", "fp32", "bf16"])
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    return parser


def load_workload(options: argparse.Namespace) -> Workload:
    device = pick_device(options.device)
    settings: dict[str, Any] = {"precision": options.precision, "abstain": "never"}
    if options.model:
        reader = Reader.load(options.model, device=options.device, **settings)
    else:
        made = random_reader()
        reader = Reader(made.model.to(device), made.tokenizer, ReaderSettings(**settings))
    if options.data:
        answerable = [example for example in load_data(options.data).examples if example.answers]
        examples = sample(answerable, options.questions, 0)
    else:
        examples = _lengthened_sample(options.questions)
    lengths = [len(window) for example in examples for window in reader.windower.cut(example)]
    bf16 = use_bf16(options.precision, device)
    return Workload(reader, examples, lengths, bf16, options.cpu_time)


def random_reader(**config: Any) -> Reader:
    """An untrained DistilBERT, with a tokenizer of the bundled sample's words."""
    torch.manual_seed(0)
    model = DistilBertForQuestionAnswering(DistilBertConfig(**config)).eval()
    return Reader(model, _word_tokenizer(), ReaderSettings(abstain="never"))


def _lengthened_sample(count: int) -> list[Example]:
    """Each passage gets up to two others after it, for lengths about as spread as SQuAD's."""
    source = [example for example in bundled_sample() if example.answers]
    draw = generator(0, "benchmark")
    examples = []
    for number in range(count):
        first, *others = draw.sample(source, draw.randint(1, 3))
        context = " ".join(example.context for example in [first, *others])
        examples.append(replace(first, id=str(number), context=context))
    return examples


def _word_tokenizer() -> Any:
    specials = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep")}
    backend = Tokenizer(models.WordLevel(unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    backend.train_from_iterator(
        (f"{example.question} {example.context}" for example in bundled_sample()),
        trainers.WordLevelTrainer(special_tokens=list(specials.values()), show_progress=False),
    )
    backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, model_input_names=["input_ids", "attention_mask"], **specials
    )
