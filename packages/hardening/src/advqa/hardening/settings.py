"""What a user can set about hardening. `preset` checks types and ranges; see docs/settings.md."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from advqa.adversaries import ALL_ADVERSARIES, AdversarySettings
from advqa.adversaries.attack_sets import Attacker, AttackSettings, is_variant_file
from advqa.adversaries.catalogue import attack_signature, check_adversaries
from advqa.core import Example, Policy
from advqa.core.errors import require, unknown
from advqa.core.identity import Identity
from advqa.core.seeding import file_digest
from advqa.core.user_code import code_digest
from advqa.evaluation.translation import TranslationSettings
from advqa.hardening.dotted import with_names
from advqa.reader.defences import DEFAULT_RANKER, NAMES
from advqa.search import SearchSettings
from advqa.training import TrainSettings

Few = Annotated[int, Field(ge=1, le=100)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


@dataclass(frozen=True)
class DataSettings:
    """Each source is a file, a folder of files or a catalogue name."""

    train: tuple[str, ...] = ()
    """Without any, the bundled sample is used."""
    dev: tuple[str, ...] = ()
    """The search's reward set; by default cut from `train`."""
    test: tuple[str, ...] = ()
    """Each file is reported by itself; by default one is cut from `train`."""
    target: tuple[str, ...] = ()
    """Another domain or language: half is a reward, half a test set."""
    train_limit: PositiveInt | None = None
    """A seeded sample of this many questions, even over the domains; the next two are for each
    set."""
    dev_limit: PositiveInt | None = None
    test_limit: PositiveInt | None = None
    strict: bool = False
    """Refuse a file that needs a repair."""
    columns: dict[str, str] = field(default_factory=dict)
    """For a sheet with its own headers: the header of each field, such as `context: Article`."""
    documents: str | None = None
    """Gives passages to rows that have none; by default the first folder in `adapt`."""
    adapt: tuple[str, ...] = ()
    """Files of unlabelled questions, and folders of documents, for the teacher to label."""
    adapt_limit: PositiveInt | None = None
    """Questions of those to train on; by default `train_limit`."""
    target_limit: PositiveInt | None = None
    """Questions in the target's reward half; by default `dev_limit`."""
    keep_questions: NonNegativeInt = 0
    """With any, `harden` lowers each model's `train.keep` until `reward.tolerance` holds on up to
    this many clean dev questions."""

    @property
    def reading(self) -> dict[str, Any]:
        folder = next((location for location in self.adapt if Path(location).is_dir()), None)
        return {
            "strict": self.strict,
            "columns": self.columns,
            "documents": self.documents or folder,
        }


@dataclass(frozen=True)
class MixtureSettings:
    """What `harden` trains on."""

    adversaries: tuple[str, ...] = ()
    """What the search and the uniform model draw from; by default all built-ins."""
    default: dict[str, float] = field(default_factory=dict)
    """The rates to beat; by default `adversaries` equally, at a total of 1."""
    screen: tuple[str, ...] = ()
    """The adversaries from whose variants the model's screen learns what was inserted; with none,
    it has no screen."""
    sentences: PositiveInt | None = None
    """Make the training variants from an excerpt of this many sentences around the answer; by
    default from the whole passage."""
    worst_of: Few = 1
    """Candidates for each training variant; the one that hurts the base model most is kept."""

    def __post_init__(self) -> None:
        for name in ("adversaries", "default", "screen"):
            vars(self)[name] = with_names(getattr(self, name))
        check_adversaries([*self.adversaries, *self.default, *self.screen])
        Policy.from_rates(self.default)


@dataclass(frozen=True)
class TrialSettings:
    """How a search trial differs from the final training."""

    share: Annotated[float, Field(gt=0, le=1)] = 0.25
    """The share of the questions and steps that a short trial, or a specialist, gets."""
    model: str | None = None
    """A smaller model that stands in during the search."""
    min_dev: NonNegativeInt = 0
    """With fewer labelled questions behind the reward, no trial is run."""
    needs_target: bool = False
    """Without a target, no trial is run."""
    merge: bool = False
    """Train a specialist for each family once, and let each trial merge them rather than train."""


@dataclass(frozen=True)
class RewardSettings:
    """The reward is a weighted mean of up to four scores."""

    robust: Amount = 1.0
    """The weight of F1 under attack on dev."""
    clean: Amount = 0.0
    """The weight of clean F1 on dev."""
    target: Amount = 1.0
    """The weight of F1 on the target's reward half, if there is a target."""
    custom: Amount = 1.0
    """The weight of `function`, if there is one."""
    function: str | None = None
    """A function that takes a `Reader` and returns a number, or its `module:name`."""
    tolerance: Amount | None = 1.0
    """How far clean dev F1 may fall below the base model's; null for no constraint."""
    smooth: bool = True
    """Use expected F1, which is less noisy."""
    target_alone: bool = False
    """Where there is a target, give `robust` no weight."""
    by_family: bool = False
    """`robust` is the mean over the attacks' families, the worst counted twice, in place of each
    question's worst variant."""

    def __post_init__(self) -> None:
        vars(self).update(function=with_names(self.function))


WEIGHTS = "weights"
DEFENCES = (WEIGHTS, *NAMES)
PROMPT = "Generate a question for the answer.\nContext: {context}\nAnswer: {answer}\nQuestion:"


@dataclass(frozen=True)
class GenerationSettings:
    writer: str = "google/flan-t5-base"
    """The Hugging Face model that writes the questions: seq2seq, chat or causal."""
    prompt: str = PROMPT
    """What the writer is given; `{context}` and `{answer}` are filled in."""
    per_passage: Few = 6
    """The most answers that are tried in a passage."""

    def __post_init__(self) -> None:
        require(self.writer.strip(), "generate.writer must name a Hugging Face model")
        for slot in ("{context}", "{answer}"):
            require(slot in self.prompt, f"generate.prompt must contain {slot}")


@dataclass(frozen=True)
class HardeningSettings:
    """Plain fine-tuning with none of the guards of clean accuracy. `preset` gives the recipes."""

    preset: str | None = None
    seed: Seed = 0
    training_seed: Seed | None = None
    """Stands in for `seed` in training and its variants, but not in splits or test attacks."""
    defences: tuple[str, ...] = ()
    """Any of `weights`, `repair` and `rank`; by default all that suit the data's language."""
    ranker: str = DEFAULT_RANKER
    """The cross-encoder of `rank`."""
    rivals: bool = False
    """Also train and score the control and the uniform model."""
    data: DataSettings = field(default_factory=DataSettings)
    adversaries: AdversarySettings = field(default_factory=AdversarySettings)
    attack: AttackSettings = field(default_factory=AttackSettings)
    mixture: MixtureSettings = field(default_factory=MixtureSettings)
    train: TrainSettings = field(default_factory=TrainSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    trial: TrialSettings = field(default_factory=TrialSettings)
    reward: RewardSettings = field(default_factory=RewardSettings)
    translation: TranslationSettings = field(default_factory=TranslationSettings)
    generate: GenerationSettings = field(default_factory=GenerationSettings)

    def __post_init__(self) -> None:
        for name in set(self.defences) - set(DEFENCES):
            raise unknown("defence", name, DEFENCES)

    @property
    def trains(self) -> bool:
        return WEIGHTS in (self.defences or DEFENCES)

    @property
    def fits_keep(self) -> bool:
        return self.trains and bool(self.data.keep_questions) and self.reward.tolerance is not None

    @property
    def final_seed(self) -> int:
        return self.seed if self.training_seed is None else self.training_seed

    def attacker(self, examples: Sequence[Example], **how: Any) -> Attacker:
        return Attacker(
            examples, self.attack, self.adversaries, self.seed, **how, **self.data.reading
        )

    def users_own(self) -> Identity:
        """Digests of the user's code and files that these settings name."""
        code = [self.reward.function or "", self.search.space, *self.train.custom_objectives]
        mixture = self.mixture
        named = {*self.attack.adversaries, *mixture.adversaries, *mixture.default, *mixture.screen}
        files = {name for name in named if is_variant_file(name)}
        own = [name for name in named - files if set(name.split("+")) - set(ALL_ADVERSARIES)]
        files |= {self.adversaries.antonyms or "", self.adversaries.vectors or ""}
        contents = [file_digest(path) for path in map(Path, sorted(files)) if path.is_file()]
        return {
            "your reward, objective or space": [code_digest(name) for name in code if ":" in name],
            "your adversary": own and attack_signature(own, self.adversaries),
            "your file of variants or words": contents,
        }
