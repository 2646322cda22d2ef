"""The command that makes questions from documents: generate."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from advqa.core import write_examples
from advqa.core.reading import load
from advqa.core.sources import check_replaceable
from advqa.core.writing import check_writable_name
from advqa.workflow.cli import options as o
from advqa.workflow.cli.output import emit

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config

app = typer.Typer()


@app.command()
@o.configured("writer", "seed")
def generate(
    config: "Config",
    documents: Annotated[str, Option(help="A folder of text, Markdown and HTML, or one file.")],
    out: o.OutFile,
    model: Annotated[str | None, Option(help="The reader that checks each question.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Stop at this many questions.")] = None,
    as_json: o.Json = False,
) -> None:
    """Write model-labelled questions and answers on your documents."""
    from advqa.core.documents import read_documents
    from advqa.hardening.adapting import generation
    from advqa.workflow.models import load_reader

    check_writable_name(out)
    check_replaceable(
        out, documents, lambda path: all(e.model_labelled for e in load(path).examples)
    )
    passages = read_documents(documents)
    out.parent.mkdir(parents=True, exist_ok=True)
    generated = generation.generate(passages, config.hardening, load_reader(config), limit)
    write_examples(generated.examples, out)
    count = len(generated.examples)
    result = {"questions": count, "model_labelled": count, "out": str(out)}
    result |= {"writer": config.generate.writer, "model": config.model}
    counts = {key: getattr(generated, key) for key in ("rejected", "passages", "skipped")}
    wrote = f"Wrote {count:,} model-labelled questions to {out}"
    emit(as_json, result | counts, *generation.account(generated), wrote)
