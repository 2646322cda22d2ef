"""Options that several commands share, and the settings that they stand for."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Context, Option

from advqa.core.errors import require

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config


def _single(values: list[str] | None) -> list[str] | None:
    if values and len(values) > 1:
        raise BadParameter("this command takes one data set; a folder's files count as one")
    return values


_TRACKING = "Tracking"
_SETTINGS = "Settings"
_DATA = "A file, a folder of files, or a name from `advqa data list`."

Model = Annotated[str | None, Option(help="A hub name, a folder or a models:/ URI.")]
OneData = Annotated[list[str], Option("--data", help=_DATA, callback=_single)]
MaybeData = Annotated[list[str] | None, Option("--data", help=_DATA, callback=_single)]
Data = Annotated[list[str], Option("--data", help=f"{_DATA} Several may follow.")]
Dev = Annotated[str | None, Option(help="The data that choices are made on.")]
OutFolder = Annotated[Path, Option("--out", help="The folder to write.")]
OutFile = Annotated[Path, Option("--out", help="The file to write.")]
Adversaries = Annotated[
    list[str] | None,
    Option(
        "--adversary",
        help="Such as add-sent, module:function or a file of variants; by default all that apply.",
    ),
]
Scorer = Annotated[
    str, Option(help="auto, squad, mlqa, triviaqa, addsent, positional or characters.")
]
Translator = Annotated[
    str | None, Option(help="auto, a hub name, a folder or fairseq:CHECKPOINT, for Translate-Test.")
]
Language = Annotated[str | None, Option(help="The data's language, such as de.")]
Strict = Annotated[bool, Option("--strict", help="Refuse data that needs a repair.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=HEADER", help="A sheet's own header, as context=Article."),
]
Limit = Annotated[
    int | None, Option(min=1, help="A seeded sample of this many questions, with their variants.")
]
Seed = Annotated[int | None, Option(help="0 by default.", rich_help_panel=_SETTINGS)]
File = Annotated[
    Path | None, Option("--config", help="A file like params.yaml.", rich_help_panel=_SETTINGS)
]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a setting.", rich_help_panel=_SETTINGS),
]
Json = Annotated[bool, Option("--json", help="Print the result alone, as JSON.")]
Verbose = Annotated[bool, Option("--verbose", help="Print all that goes to the run's log.")]
Experiment = Annotated[str | None, Option(help="The MLflow experiment.", rich_help_panel=_TRACKING)]
Name = Annotated[str | None, Option(help="The registered model.", rich_help_panel=_TRACKING)]
Track = Annotated[bool | None, Option(help="Record the run in MLflow.", rich_help_panel=_TRACKING)]
Register = Annotated[bool | None, Option(help="Register the model.", rich_help_panel=_TRACKING)]
Upload = Annotated[
    bool | None, Option(help="Upload reports that quote the data.", rich_help_panel=_TRACKING)
]

_KEYS = {
    "preset": "preset",
    "model": "model",
    "teacher": "teacher",
    "seed": "seed",
    "adapt": "data.adapt",
    "train": "data.train",
    "dev": "data.dev",
    "test": "data.test",
    "target": "data.target",
    "adversary": "attack.adversaries",
    "variants": "attack.variants",
    "writer": "generate.writer",
    "objective": "train.objective",
    "rivals": "rivals",
    "method": "search.method",
    "trials": "search.trials",
    "time_budget": "search.time_budget_minutes",
    "translator": "translation.translator",
    "language": "translation.language",
    "track": "tracking.enabled",
    "experiment": "tracking.experiment",
    "name": "tracking.name",
    "register": "tracking.register",
    "upload_examples": "tracking.upload_examples",
}


def columns(pairs: list[str] | None) -> dict[str, str]:
    headers: dict[str, str] = {}
    for pair in pairs or ():
        name, _, header = pair.partition("=")
        require(header, f"--column takes FIELD=HEADER, as in context=Article, not {pair!r}")
        require(name not in headers, f"--column names the {name} twice")
        headers[name] = header
    return headers


def settings(context: Context, more: Mapping[str, object] | None = None) -> "Config":
    """The settings that a command's options ask for. `more` has further dotted keys."""
    from advqa.workflow.config.layers import load_config, parse_assignments

    options = {name: value for name, value in context.params.items() if value not in (None, ())}
    flags = {key: options[name] for name, key in _KEYS.items() if name in options}
    if options.get("strict"):
        flags["data.strict"] = True
    if options.get("column"):
        flags["data.columns"] = columns(options["column"])
    overrides = {**flags, **(more or {}), **parse_assignments(options.get("set_", ()))}
    return load_config(options.get("file"), overrides)
