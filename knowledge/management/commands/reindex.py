from typing import Any

from django.core.management.base import CommandParser
from tqdm import tqdm

from config.errors import FamiliarError
from config.management.base import FamiliarCommand
from knowledge.search import index
from knowledge.search.embedding.embedder import EmbeddingError
from knowledge.search.engines.base import Step

LABELS = {Step.TERMS: "Keywords", Step.VECTOR: "Vectors"}


class Command(FamiliarCommand):
    help = "Fetch the embedding models that the store's languages call for, and index whatever is missing."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--all", action="store_true", help="throw the index away and build it again")

    def handle(self, *args: Any, **options: Any) -> None:
        bars: dict[Step, tqdm[Any]] = {}
        done = dict.fromkeys(Step, 0)

        def advance(step: Step, size: int) -> None:
            if step not in bars:  # disable=None: drawn only on a terminal
                total = size + index.count_waiting(step)
                bars[step] = tqdm(desc=LABELS[step], total=total, unit=" records", disable=None, leave=False)
            bars[step].update(size)
            done[step] += size

        try:
            embedder = index.reindex(everything=options["all"], on_progress=advance)
        except EmbeddingError as error:
            raise FamiliarError(f"Keywords are indexed, but not all vectors. {error}") from error
        finally:
            for bar in bars.values():
                bar.close()
        models = [model.name for model in embedder.models] if embedder else []
        vectors = (
            f"{done[Step.VECTOR]} by meaning with {' and '.join(models)}"
            if models
            else "none by meaning, as no model is set"
        )
        self.report(
            {
                "model": models[-1] if models else None,
                "models": models,
                "keywords": done[Step.TERMS],
                "vectors": done[Step.VECTOR],
            },
            f"The index is complete. Added {done[Step.TERMS]} records by keyword, and {vectors}.",
        )
