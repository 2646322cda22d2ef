"""Language codes: models state ISO 639's two-letter codes, its three-letter ones, or NLLB's."""

import csv
from importlib.resources import files

_ROWS = list(csv.DictReader(files(__package__).joinpath("languages.csv").read_text().splitlines()))
_SHORT = {alias: row["code"] for row in _ROWS for alias in row["aliases"].split()}
T5_NAMES = {row["code"]: row["t5"] for row in _ROWS if row["t5"]}
NLLB_CODES = {row["code"]: row["nllb"] for row in _ROWS if row["nllb"]}


def short_code(code: str) -> str:
    """`deu` as `de`. Any code that is not known stays as it is."""
    return _SHORT.get(code, code)


def may_cover(stated: str | None, wanted: str) -> bool:
    """Whether a model's code, or one of those joined by `+`, can stand for the language.

    A longer code that is not known may be a group, such as `mul` or `trk`, and so passes.
    """
    codes = [short_code(code.partition("_")[0]) for code in (stated or "").split("+")]
    return any(len(code) != 2 or code == short_code(wanted.partition("_")[0]) for code in codes)
