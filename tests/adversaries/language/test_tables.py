import re
from pathlib import Path

import pytest

import advqa.adversaries
from advqa.adversaries.language.tables import rows

SOURCE = "".join(p.read_text("utf-8") for p in Path(advqa.adversaries.__path__[0]).rglob("*.py"))


@pytest.mark.parametrize(
    ("reader", "file"), [("word_class", "word_classes.txt"), ("stock", "stock.txt")]
)
def test_each_list_that_the_source_names_is_in_its_file_once_and_none_is_unused(reader, file):
    """A misspelt name in a rare rule would otherwise fail only on a user's data."""
    names = [name for name, _ in rows(file)]
    assert len(names) == len(set(names))
    assert set(re.findall(rf'\b{reader}\("([^"]+)"', SOURCE)) <= set(names)
    assert [n for n in names if f'"{n}"' not in SOURCE and not n.startswith("term for ")] == []
