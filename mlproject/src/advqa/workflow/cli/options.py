"""Options that several commands share, and the settings that they stand for."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from advqa.core.errors import require

if TYPE_CHECKING:
    from advqa.workflow.config.schema import Config


def _single(values: list[str] | None) -> list[str] | None:
    if values and len(values) > 1:
        raise BadParameter("this command takes one data set; a folder's files count as one")
    return values


_DATA = "A file, a folder of files, or a name from `advqa data list`."

Model = Annotated[str | None, Option(help="A hub name, a folder or a models:/ URI.")]
OneData = Annotated[list[str], Option("--data", help=_DATA, callback=_single)]
MaybeData = Annotated[list[str] | None, Option("--data", help=_DATA, callback=_single)]
Data = Annotated[list[str], Option("--data", help=f"{_DATA} Several may follow.")]
OutFolder = Annotated[Path, Option("--out", help="The folder to write.")]
OutFile = Annotated[Path, Option("--out", help="The file to write.")]
Scorer = Annotated[
    str, Option(help="auto, squad, mlqa, triviaqa, addsent, positional or characters.")
]
Judge = Annotated[str | None, Option(help="module:function that says whether an answer is right.")]
Limit = Annotated[
    int | None, Option(min=1, help="A seeded sample of this many questions, with their variants.")
]
Json = Annotated[bool, Option("--json", help="Print the result alone, as JSON.")]
Verbose = Annotated[bool, Option("--verbose", help="Print all that goes to the run's log.")]


def _option(key: str, kind: Any, help: str, *flags: str, **how: Any) -> tuple[str, Any]:
    return key, Annotated[kind | None, Option(*flags, help=help, **how)]


_TRACKING, _SETTINGS = {"rich_help_panel": "Tracking"}, {"rich_help_panel": "Settings"}
_OPTIONS = {
    "model": ("model", Model),
    "train": _option("data.train", list[str], "Training data; by default the bundled sample."),
    "dev": _option("data.dev", str, "The data that choices are made on."),
    "test": _option("data.test", list[str], "Test data; by default cut from --train."),
    "target": _option("data.target", list[str], "Questions to do well on, never trained on."),
    "adapt": _option(
        "data.adapt", list[str], "Files of unlabelled questions, and folders of documents."
    ),
    "teacher": _option(
        "teacher",
        str,
        "A stronger reader to learn from; with --adapt, deepset/roberta-base-squad2.",
    ),
    "preset": _option("preset", str, "quick, standard, full or paper; standard on your own data."),
    "method": _option("search.method", str, "bayes, rl or random."),
    "trials": _option("search.trials", int, "The number of short trials."),
    "time_budget": _option("search.time_budget_minutes", float, "Minutes for the search."),
    "objective": _option("train.objective", str, "plain, grla, adva, alum, or such as adva+alum."),
    "defences": _option(
        "defences", list[str], "Any of weights, repair and rank; by default all that suit."
    ),
    "rivals": _option(
        "rivals", bool, "Also train a control and a uniform model. They take most of the time."
    ),
    "adversary": _option(
        "attack.adversaries",
        list[str],
        "Such as add-sent, module:function or a file of variants; by default all that apply.",
    ),
    "variants": _option(
        "attack.variants",
        int,
        "Variants for each question and adversary.",
        "--variants",
        "--worst-of",
    ),
    "writer": _option(
        "generate.writer", str, "The seq2seq, chat or causal model that writes the questions."
    ),
    "translator": _option(
        "translation.translator",
        str,
        "auto, a hub name, a folder or fairseq:CHECKPOINT, for Translate-Test.",
    ),
    "language": _option("translation.language", str, "The data's language, such as de."),
    "strict": _option("data.strict", bool, "Refuse data that needs a repair.", "--strict"),
    "column": _option(
        "data.columns",
        list[str],
        "A sheet's own header, as context=Article.",
        metavar="FIELD=HEADER",
    ),
    "documents": _option(
        "data.documents", str, "A folder of documents, for rows that have no passage."
    ),
    "experiment": _option("tracking.experiment", str, "The MLflow experiment.", **_TRACKING),
    "name": _option("tracking.name", str, "The registered model.", **_TRACKING),
    "track": _option("tracking.enabled", bool, "Record the run in MLflow.", **_TRACKING),
    "register": _option("tracking.register", bool, "Register the model.", **_TRACKING),
    "upload_examples": _option(
        "tracking.upload_examples",
        bool,
        "Upload reports that quote the data; by default only to a store on this machine.",
        **_TRACKING,
    ),
    "seed": _option("seed", int, "0 by default.", **_SETTINGS),
    "file": _option("", Path, "A file like params.yaml.", "--config", **_SETTINGS),
    "set_": _option(
        "", list[str], "Override a setting.", "--set", metavar="KEY=VALUE", **_SETTINGS
    ),
}
READING = ("strict", "column", "documents", "seed")
TRANSLATING = ("translator", "language")
TRACKING = ("experiment", "name", "track")


def configured(
    *names: str, more: Callable[[Mapping[str, Any]], Mapping[str, object]] = lambda _: {}
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options, --config and --set, and call it with their `config` first.

    An option of its own that has the name of a shared one stands for the same setting. `more`
    gives further dotted keys, from the values of all the options.
    """

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        _, *own = signature(function).parameters.values()
        shared = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=_OPTIONS[name][1])
            for name in (*names, "file", "set_")
        ]

        @wraps(function)
        def command(**values: Any) -> None:
            function(_settings(values, more(values)), **{p.name: values[p.name] for p in own})

        # Typer reads a command's options from these two.
        vars(command)["__signature__"] = Signature([*own, *shared])
        command.__annotations__ = {p.name: p.annotation for p in (*own, *shared)}
        return command

    return decorate


def _settings(values: Mapping[str, Any], more: Mapping[str, object]) -> "Config":
    from advqa.workflow.config.layers import load_config, parse_assignments

    given = {**values, "column": columns(values.get("column")) or None}
    flags = {
        key: given[name]
        for name, (key, _) in _OPTIONS.items()
        if key and given.get(name) is not None
    }
    return load_config(values["file"], {**flags, **more, **parse_assignments(values["set_"] or ())})


def columns(pairs: list[str] | None) -> dict[str, str]:
    headers: dict[str, str] = {}
    for pair in pairs or ():
        name, _, header = pair.partition("=")
        require(header, f"--column takes FIELD=HEADER, as in context=Article, not {pair!r}")
        require(name not in headers, f"--column names the {name} twice")
        headers[name] = header
    return headers
