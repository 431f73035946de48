"""The short-lived process that downloads a model and converts it. It prints why, if it cannot."""

import json
import shutil
import sys
from pathlib import Path

from filelock import FileLock
from huggingface_hub import hf_hub_download
from huggingface_hub.constants import HF_HUB_OFFLINE
from huggingface_hub.errors import EntryNotFoundError, RemoteEntryNotFoundError

from knowledge.search.embedding import files
from knowledge.search.embedding.local import load_tokenizer

TOKENIZER_PROBE = "Familiar remembers 3 cafés, 我住在北京 and Казань."


class ConversionError(Exception):
    pass


def main() -> None:
    try:
        _prepare(**json.loads(sys.argv[1]))
    except Exception as error:  # the hub's client, its transport, safetensors and the system raise their own
        step = "converted" if isinstance(error, ConversionError) else "downloaded"
        reason = str(error).strip().partition("\n")[0]
        sys.stdout.buffer.write(f"could not be {step}: {reason}".encode(errors="replace"))
        sys.exit(1)


def _prepare(*, name: str, cache: str, target: str, afresh: bool, folder: str = "") -> None:
    """`afresh` says that what was ready did not load."""
    converted = Path(target)
    converted.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(converted.with_suffix(".lock")):
        if afresh:
            shutil.rmtree(converted, ignore_errors=True)
        if converted.exists():  # another process was first
            return
        source = Path(folder) if folder else _download(name, cache)
        if not files.runnable_files(source):
            try:
                _convert(source, converted)
            except ConversionError as error:
                if folder or isinstance(error.__cause__, OSError | KeyError):  # not the download's fault
                    raise
                _convert(_download(name, cache, again=True), converted)
        elif afresh and not folder:
            _download(name, cache, again=True)


def _download(name: str, cache: str, *, again: bool = False) -> Path:
    def fetch(file: str) -> str:
        return hf_hub_download(name, file, cache_dir=cache, token=False, force_download=again)

    def has(file: str) -> bool:
        try:
            return bool(fetch(file))
        except EntryNotFoundError as error:
            # The client says the same when the request failed, which must not make us take a larger file.
            answer = getattr(error.__cause__, "response", None)
            is_absent = isinstance(error, RemoteEntryNotFoundError) or (
                answer is not None and answer.status_code == 404
            )
            if is_absent or HF_HUB_OFFLINE:
                return False
            raise

    # The hub's client never resumes what a killed download left. The lock keeps out other downloads of ours.
    for leftover in files.repository_folder(name, cache).glob("blobs/*.incomplete"):
        leftover.unlink(missing_ok=True)
    source = Path(fetch(files.TOKENIZER)).parent
    if any(map(has, files.QUANTISED_ONNX)):
        return source
    if has("config.json") and files.is_bert_family(source):
        has(files.POOLING)
        has(files.SENTENCEPIECE)
        if has(files.SAFETENSORS):
            return source
    if not any(map(has, files.PLAIN_ONNX)):
        raise FileNotFoundError(f"it needs {files.NEEDED}, and the hub gave no such weights.")
    return source


def _convert(source: Path, target: Path) -> None:
    """The folder appears whole or not at all."""
    from knowledge.search.embedding.convert import convert

    draft = target.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir()
        tokenizer = _lightest_tokenizer(source)
        shutil.copyfile(tokenizer, draft / tokenizer.name)
        convert(source, draft)
        draft.rename(target)
    except Exception as error:
        raise ConversionError(f"{type(error).__name__}: {error}") from error


def _lightest_tokenizer(source: Path) -> Path:
    """XLM-R's vocabulary takes 280 MB in `tokenizers`, and 55 MB in `sentencepiece`."""
    full, light = source / files.TOKENIZER, source / files.SENTENCEPIECE
    ids = load_tokenizer(full)(TOKENIZER_PROBE)
    return light if light.exists() and load_tokenizer(light)(TOKENIZER_PROBE) == ids else full


if __name__ == "__main__":
    main()
