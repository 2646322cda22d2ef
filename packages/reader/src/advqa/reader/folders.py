"""The files of a model's folder, and writing them all or none."""

import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from advqa.core.storage import temporary_in
from advqa.reader import confidence, defences

MANIFEST = "advqa-onnx.json"
GRAPH = "model.onnx"
WEIGHTS = "model.onnx.data"  # Only where the graph cannot hold them.


@contextmanager
def writing_model(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files replace the model in `folder` once all are written.

    Other files in `folder` stay. If writing fails, an `OSError` says why and nothing has changed.
    """
    existed = folder.exists()
    staging = temporary_in(folder)
    try:
        staging.mkdir(parents=True)
        yield staging
        # safetensors makes its files 0600. The new folder shows what the umask allows.
        mode = stat.S_IMODE(staging.stat().st_mode) & 0o666
        stale = [confidence.FILE_NAME, defences.FILE_NAME]
        if (folder / MANIFEST).exists():
            stale += [MANIFEST, GRAPH, WEIGHTS]
        for name in stale:
            if not (staging / name).exists():
                (folder / name).unlink(missing_ok=True)
        if (ranker := folder / defences.RANKER_FOLDER).exists():
            shutil.rmtree(ranker)
        # What marks a folder as a model comes last.
        for file in sorted(staging.iterdir(), key=lambda f: f.name in (MANIFEST, "config.json")):
            if file.is_file():
                with suppress(OSError):  # Mounted buckets and shares may have no modes.
                    file.chmod(mode)
            file.replace(folder / file.name)
    except Exception as error:
        # safetensors and tokenizers pass the system's error on as text.
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        remedy = "free some space, or choose another folder"
        raise OSError(f"cannot save the model in {folder} ({error}): {remedy}") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if not existed:
            with suppress(OSError):
                folder.rmdir()
