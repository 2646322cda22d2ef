"""Public data sets by name."""

import hashlib
import os
import shutil
import zipfile
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from advqa.core.errors import InputError, require, unknown
from advqa.core.progress import status
from advqa.core.reading import SAMPLE as SAMPLE_FILE
from advqa.core.reading import Loaded, load, split_part
from advqa.core.splits import split
from advqa.core.storage import atomic, cache_dir
from advqa.core.wordings import read_wordings, reworded

SAMPLE = "sample"
_ARTICLES = "squad1-dev"  # The set that `alternate` and `wording` refer to.


@dataclass(frozen=True)
class DataSet:
    """Where a set is published.

    Attributes:
        file: Its path in the cache and in a mirror.
        member: Its path inside `file`, if that is a zip archive. The checksum is then its own.
        half: 0 or 1 for one of two fixed halves, cut by article.
        alternate: 0 or 1 for every second article of SQuAD 1.1 dev in alphabetical order, from the
            first or from the second. Unlike `half`, this cuts all sets on those articles alike.
        wording: Where the file only rewords questions of SQuAD 1.1 dev, the name of their variants.
    """

    url: str
    file: str
    credit: str
    sha256: str | None = None
    md5: str | None = None
    language: str = "en"
    member: str | None = None
    half: int | None = None
    alternate: int | None = None
    wording: str | None = None


_GITHUB = "https://raw.githubusercontent.com"
_SQUAD = {
    "squad1-train": "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
    "squad1-dev": "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
    "squad2-train": "68dcfbb971bd3e96d5b46c7177b16c1a4e7d4bdef19fb204502738552dede002",
    "squad2-dev": "80a5225e94905956a6446d296ca1093975c4d3b3260f1d6c8f68bc2ab77182d8",
}
_JIA_LIANG = {
    "addsent": (
        "0xb765680b60c64d088f5daccac08b3905",
        "40e3602aa5195cdacd03904a9c301ceb17ccf730cc32bd3ab998b66b4401e660",
    ),
    "addonesent": (
        "0x3ac9349d16ba4e7bb9b5920e3b1af393",
        "50420ac8d8b7547cd3715347c9a276802bc9466328ba0814adce4c20495e2889",
    ),
}
_SQUADSHIFTS = {
    "amazon": (
        "amazon_reviews_v1.0.json",
        "9db7bdee84a91f0fb80b9e74f365042fbbb217cb8e0a7e73bb071245472589b6",
    ),
    "reddit": (
        "reddit_v1.0.json",
        "b4ac346dbf1816fdec80fdcf91d06a4b754fa51e47960fa8614a94f37ea42a4b",
    ),
}
# We know no checksums for these, so their addresses name a commit.
_NOISEQA = f"{_GITHUB}/noiseQA/NoiseQA/29065f85d65716ff78c852c441388fcf77008c80/Natural"
_DISFLQA = f"{_GITHUB}/google-research-datasets/Disfl-QA/d7304742ae2a00c628501aa505bcd6974006e40c"
_WORDINGS = {
    f"noiseqa-{kind}": DataSet(f"{_NOISEQA}/{file}", file, "Ravichander et al. 2021", wording=kind)
    for kind, file in (
        ("keyboard", "xquad-keyboard-natural.json"),
        ("speech", "xquad-asr-natural.json"),
    )
} | {
    "disflqa": DataSet(
        f"{_DISFLQA}/test.json", "Disfl-QA/test.json", "Gupta et al. 2021", wording="disfluent"
    )
}
_XQUAD = {
    "de": "990b5d746746ed65ed4702ea5f35f99ffa4e2f1c390c07d003642acd937916f9",
    "en": "e4c57d1c9143aaa1c5d265ba5987a65f4e69528d2a98f29d6e75019b10344f29",
    "ru": "208d5b1aa154c52b1b5c5eda16281e455e8fd198cdb9af3f469f0d6037d973bf",
    "tr": "92179a564774b7696100d144c1e10870d0a966b6fccbdd254a65b9d2ab1971cc",
    "zh": "691d0b3359bc6b8faa8de931dfdfe21d50a65861ae348e32a0d1a0190b0c8835",
} | dict.fromkeys(("ar", "el", "es", "hi", "th", "vi"))
_MLQA_DEV = {
    "de": "c60546f273b3951da2e1fcad1f078d9d422f02b0a49e31fdeca41f6bd48e4b2e",
    "en": "85e0b48afa438f2938b6d74f3896133c87cb5f96e68d5280c5a36f67a6c56ab1",
    "zh": "8fad23a8bb5618361209c04313218eff96139682006ff533f8533eb3f2691486",
} | dict.fromkeys(("ar", "es", "hi", "vi"))
_MRQA = {  # name: (file, train md5, dev md5)
    "squad": ("SQuAD", "efd6a551d2697c20a694e933210489f8", "05f3f16c5c31ba8e46ff5fa80647ac46"),
    "newsqa": ("NewsQA", "182f4e977b849cb1dbfb796030b91444", "5c188c92a84ddffe2ab590ac7598bde2"),
    "triviaqa": (
        "TriviaQA-web",
        "e18f586152612a9358c22f5536bfd32a",
        "5c9fdc633dfe196f1b428c81205fd82f",
    ),
    "searchqa": (
        "SearchQA",
        "612245315e6e7c4d8446e5fcc3dc1086",
        "9217ad3f6925c384702f2a4e6d520c38",
    ),
    "hotpotqa": (
        "HotpotQA",
        "d212c7b3fc949bd0dc47d124e8c34907",
        "125a96846c830381a8acff110ff6bd84",
    ),
    "nq": (
        "NaturalQuestionsShort",
        "e27d27bf7c49eb5ead43cef3f41de6be",
        "c0347eebbca02d10d1b07b9a64efe61d",
    ),
    "drop": ("DROP", None, "070eb2ac92d2b2fc1b99abeda97ac37a"),
    "duorc": ("DuoRC.ParaphraseRC", None, "b325c0ad2fa10e699136561ee70c5ddd"),
    "race": ("RACE", None, "ba8063647955bbb3ba63e9b17d82e815"),
    "relation-extraction": ("RelationExtraction", None, "266be75954fcb31b9dbfa9be7a61f088"),
    "textbookqa": ("TextbookQA", None, "8b52d21381d841f8985839ec41a6c7f7"),
}


def _catalogue() -> dict[str, DataSet]:
    sets = {SAMPLE: DataSet("", "", "a language model; bundled with advqa"), **_WORDINGS}
    for name, sha256 in _SQUAD.items():
        version, year = ("1.1", 2016) if name.startswith("squad1") else ("2.0", 2018)
        file = f"{name.split('-')[1]}-v{version}.json"
        url = f"https://rajpurkar.github.io/SQuAD-explorer/dataset/{file}"
        sets[name] = DataSet(url, file, f"Rajpurkar et al. {year}", sha256)
    for name, (bundle, sha256) in _JIA_LIANG.items():
        url = f"https://worksheets.codalab.org/rest/bundles/{bundle}/contents/blob/"
        sets[name] = DataSet(url, f"{name}.json", "Jia & Liang 2017", sha256)
    for name, (file, sha256) in _SQUADSHIFTS.items():
        url = f"{_GITHUB}/modestyachts/squadshifts-website/master/datasets/{file}"
        sets[f"squadshifts-{name}"] = DataSet(url, file, "Miller et al. 2020", sha256)
    for name, (stem, *checksums) in _MRQA.items():
        for part, md5 in zip(("train", "dev"), checksums, strict=True):
            file = f"{part}/{stem}.jsonl.gz"
            url = f"https://s3.us-east-2.amazonaws.com/mrqa/release/v2/{file}"
            if md5:
                sets[f"mrqa-{name}-{part}"] = DataSet(url, file, "Fisch et al. 2019", md5=md5)
    for code, checksum in _XQUAD.items():
        file = f"xquad.{code}.json"
        url = f"{_GITHUB}/google-deepmind/xquad/master/{file}"
        sets[f"xquad-{code}"] = DataSet(url, file, "Artetxe et al. 2020", checksum, language=code)
    for code, checksum in _MLQA_DEV.items():
        for part in ("dev", "test"):
            sets[f"mlqa-{code}-{part}"] = DataSet(
                "https://dl.fbaipublicfiles.com/MLQA/MLQA_V1.zip",
                "MLQA_V1.zip",
                "Lewis et al. 2020",
                checksum if part == "dev" else None,
                language=code,
                member=f"MLQA_V1/{part}/{part}-context-{code}-question-{code}.json",
            )
    # These publish no test set, or nothing else, so the paper's and the poster's runs halve them.
    squads = ["squad1-dev", "squad2-dev", *(f"xquad-{code}" for code in _XQUAD)]
    others = ("newsqa", "triviaqa", "duorc", "race", "relation-extraction")
    for name in squads + [f"mrqa-{other}-dev" for other in others]:
        for half, part in enumerate(("tune", "test")):
            sets[f"{name.removesuffix('-dev')}-{part}"] = replace(sets[name], half=half)
    for name in [*squads, *_JIA_LIANG, *_WORDINGS]:
        for first, part in enumerate(("odd", "even")):
            sets[f"{name.removesuffix('-dev')}-{part}"] = replace(sets[name], alternate=first)
    return dict(sorted(sets.items()))


CATALOGUE = _catalogue()


def fetch(name: str, mirror: str | None = None) -> Path:
    """The cached file of a set, from its publisher or from `mirror` (or `$ADVQA_MIRROR`).

    A mirror is a folder or an address that holds each set's `file`.
    """
    if name not in CATALOGUE:
        raise unknown("data set", name, CATALOGUE)
    if name == SAMPLE:
        return SAMPLE_FILE
    entry, folder = CATALOGUE[name], cache_dir("data")
    if entry.alternate is not None or entry.wording:
        fetch(_ARTICLES, mirror)
    path = folder / (entry.member or entry.file)
    if path.exists():
        return path
    url = entry.url
    if mirror := mirror or os.environ.get("ADVQA_MIRROR"):
        base = mirror if "://" in mirror else Path(mirror).expanduser().resolve().as_uri()
        url = f"{base.rstrip('/')}/{entry.file}"
    try:
        with status(f"Fetching {name}"), atomic(path) as temporary:
            if entry.member:
                temporary.write_bytes(_member(url, folder / entry.file, entry.member))
            else:
                _download(url, temporary)
            if expected := entry.sha256 or entry.md5:
                found = hashlib.new("sha256" if entry.sha256 else "md5", temporary.read_bytes())
                require(found.hexdigest() == expected, f"its checksum is not {expected}")
            (read_wordings if entry.wording else load)(temporary)
    except (OSError, HTTPException, ValueError, zipfile.BadZipFile, KeyError) as error:
        (folder / entry.file).unlink(missing_ok=True)
        raise InputError(f"cannot fetch {name} from {url}: {error}") from error
    return path


def _download(url: str, path: Path) -> None:
    with urlopen(url, timeout=60) as response, atomic(path) as part, part.open("wb") as file:
        shutil.copyfileobj(response, file)


def _member(url: str, archive: Path, name: str) -> bytes:
    """The archive is kept for the sets that share it."""
    if not archive.exists():
        _download(url, archive)
    return zipfile.Path(archive, name).read_bytes()


def load_data(source: str | Path, **how: Any) -> Loaded:
    """Read a file, or a set of the catalogue where no file has that name. `how` is for `load`."""
    name = str(source)
    if split_part(name)[0].exists():
        return load(name, **how)
    if name not in CATALOGUE:
        raise InputError(f"{name} is no file, and no name that `advqa data list` shows")
    entry = CATALOGUE[name]
    loaded = load(fetch(_ARTICLES if entry.wording else name), strict=how.get("strict", False))
    loaded.report.source = name
    if name == SAMPLE:
        loaded.report.findings.clear()  # Its empty answers are meant as they are read.
    examples = loaded.examples
    if entry.wording:
        examples = reworded(examples, read_wordings(fetch(name)), entry.wording)
    if entry.half is not None:
        examples = split(examples, (1, 1), seed=0)[entry.half]
    if entry.alternate is not None:
        titles = sorted({example.title for example in load(fetch(_ARTICLES)).examples})
        chosen = set(titles[entry.alternate :: 2])
        examples = [example for example in examples if example.title in chosen]
    return Loaded([replace(e, language=entry.language) for e in examples], loaded.report)
