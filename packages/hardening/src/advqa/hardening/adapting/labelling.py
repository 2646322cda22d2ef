"""The user's material becomes model-labelled training rows, in a domain of their own."""

import logging
from copy import copy
from dataclasses import replace

from advqa.core import Answer, Example
from advqa.core.errors import require
from advqa.hardening.adapting.generation import account, generate
from advqa.hardening.adapting.material import Material, Note, without_repeats
from advqa.hardening.settings import HardeningSettings
from advqa.reader import Reader

log = logging.getLogger(__name__)
ADAPTED = "adapt (model-labelled)"  # Their domain. No file's name gives it.
DOUBT = 5.0  # The null score above which a question is left out. docs/adapting.md says why.


def label(
    material: Material, teacher: Reader, config: HardeningSettings, note: Note
) -> list[Example]:
    """Each row has one passage and one answer. The teacher declines only above `DOUBT`."""
    teacher = copy(teacher)
    teacher.settings = replace(teacher.settings, null_threshold=DOUBT)
    rows = _answered(material, teacher, note) if material.questions else []
    if material.to_write:
        log.info("%s writes up to %d questions", config.generate.writer, material.to_write)
        generated = generate(material.documents, config, teacher, material.to_write, teacher=True)
        log.info("%s", " ".join(account(generated)))
        rows += generated.examples
    rows = without_repeats(rows, material.held_out, note)
    require(
        rows,
        "the teacher found no answer to any question of --adapt: check that the "
        "passages answer them, or give another --teacher",
    )
    return [replace(e, id=f"adapt:{e.id}", domain=ADAPTED, model_labelled=True) for e in rows]


def _answered(material: Material, teacher: Reader, note: Note) -> list[Example]:
    questions, titles = material.questions, {p.text: p.title for p in material.documents}
    rows = []
    log.info("the teacher labels %d questions", len(questions))
    for example, prediction in zip(questions, teacher.predict(questions), strict=True):
        if not prediction.text:
            continue
        best = prediction.candidates[0]
        context = example.passage_texts[best.passage or 0]
        rows.append(
            replace(
                example,
                context=context,
                answers=(Answer(best.text, best.start),),
                labelled=True,
                title=example.title or titles.get(context, ""),
                passage_id="" if example.passages else example.passage_id,
                passages=(),
            )
        )
    if doubted := len(questions) - len(rows):
        note(
            f"{doubted:,} of {len(questions):,} questions to adapt to are left out: the teacher is "
            "sure that their passage does not answer them."
        )
    if teacher.settings.abstain != "allow" and any(example.passages for example in questions):
        note("The teacher cannot abstain, so questions that no passage answers get wrong labels.")
    return rows
