"""The built-in adversaries: the paper's, and for each other one a file that is listed here."""

from importlib import import_module

from advqa.adversaries.adversary import Adversary
from advqa.adversaries.families.paper import PAPER

_FILES = ("mirror_sent", "add_passages", "typo", "casual", "keywords", "speech", "disfluent")
_OTHERS: list[Adversary] = [import_module(f"{__name__}.{file}").ADVERSARY for file in _FILES]
BUILT_IN = (*PAPER, *_OTHERS)
