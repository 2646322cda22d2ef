import subprocess
import sys
from functools import partial
from statistics import fmean

import pytest

from advqa.core.user_code import load_named, name_of

CELL = """
WEIGHT = 2
def helper(values): return [WEIGHT * v for v in values if v not in {"a", "b", "c"}]
def reward(values): return sum(helper(values)) + (reward(values[1:]) if values else 0)
"""


def named(cell):
    scope = {"__name__": "__main__"}
    exec(cell, scope)
    return name_of(scope["reward"], "it")


def test_what_can_be_imported_keeps_its_name():
    assert name_of(fmean, "it") == "statistics:fmean"


def test_a_notebooks_function_has_the_same_name_in_a_new_process():
    code = f"{CELL}\nfrom advqa.core.user_code import name_of; print(name_of(reward, 'it'))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == named(CELL)
    assert named(f"\n\n{CELL}") == named(CELL)


@pytest.mark.parametrize("edit", [("= 2", "= 3"), ("WEIGHT *", "WEIGHT +"), ("sum(", "max(")])
def test_an_edit_to_what_it_uses_changes_its_name(edit):
    assert named(CELL.replace(*edit)) != named(CELL)


def test_no_two_objects_share_a_name():
    class Holder:
        def __init__(self, value):
            self.value = value

        def __call__(self):
            return self.value

    values = [1, 2, object(), object()]
    makers = [lambda v: lambda: v, lambda v: partial(lambda x: x, v), Holder]
    makers.append(lambda v: Holder(v).__call__)
    names = [name_of(make(value), "it") for make in makers for value in values]
    assert [load_named(name, "it")() for name in names] == values * len(makers)
