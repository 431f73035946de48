"""Recall@10 for whole questions in Chinese, with the default set-up, through the public operations."""

import json
from pathlib import Path
from statistics import mean

from benchmarks.harness import installation, verdict
from tests.support.embedding import MODEL_ENV, download_model

DATA = Path(__file__).parent / "data" / "chinese.json"
TARGET = 0.8


def main() -> None:
    data = json.loads(DATA.read_text(encoding="utf-8"))
    download_model()
    with installation() as familiar:
        familiar.env |= MODEL_ENV
        familiar.start()
        for content in data["facts"]:
            familiar.tool("capture_fact", content=content)
        familiar.tool("consolidate")
        familiar.run("reindex")
        for name in ("questions", "later_questions"):
            recalls = []
            for case in data[name]:
                results = familiar.tool("search_knowledge", query=case["question"], limit=10)["results"]
                found = {result["fact"]["content"] for result in results}
                recalls.append(mean(answer in found for answer in case["answers"]))
            print(
                f"{len(recalls)} {name} over {len(data['facts'])} facts: recall@10 {mean(recalls):.3f}, "
                f"which {verdict(mean(recalls) >= TARGET, f'at least {TARGET}')}"
            )


if __name__ == "__main__":
    main()
