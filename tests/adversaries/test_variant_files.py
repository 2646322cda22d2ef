import pytest

from advqa.adversaries.variant_files import file_attacks
from advqa.core import Answer, Example, InputError

DATA = [Example(id, f"When did {id} open?", "In 1931.", (Answer("1931", 3),)) for id in "ab"]


@pytest.mark.parametrize(
    "content",
    [
        'parent_id,question\na,"opened, when"\nb,year',
        'Our rewordings,\n\nparent_id,question\na,"opened, when"\n\nb,year',
        "\nOriginal;Question;\nWhen did  a open? ;opened, when;\nWhen did b open?; year;\n;;",
        "parent_id\tquestion\tcontext\na\topened, when\t\nb\tyear\t",
        '{"id": "a", "query": "opened, when"}\n\n{"id": "b", "query": "year"}',
        '{"data": [{"id": "a", "query": "opened, when"}, {"id": "b", "query": "year"}]}',
    ],
)
def test_rewordings_are_read_however_they_were_saved(tmp_path, content):
    (tmp_path / "ours.csv").write_text(content)
    variants = file_attacks(tmp_path / "ours.csv", DATA, DATA).examples
    assert [(v.parent_id, v.question, v.gold_texts) for v in variants] == [
        ("a", "opened, when", ("1931",)),
        ("b", "year", ("1931",)),
    ]


def test_a_row_that_names_no_question_is_refused(tmp_path):
    (tmp_path / "ours.csv").write_text("parent_id,question\na,year\n,when")
    with pytest.raises(InputError, match=r"ours\.csv: row 3 has no parent_id"):
        file_attacks(tmp_path / "ours.csv", DATA, DATA)
