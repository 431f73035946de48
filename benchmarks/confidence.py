"""Whether confidence means the same in each language: the same model-labelled facts and prompts in both."""

import argparse
import json
from pathlib import Path
from statistics import mean, median

from benchmarks.harness import installation
from tests.support.embedding import MODEL_ENV, download_both_models, download_model

DATA = Path(__file__).parent / "data" / "confidence.jsonl"
LANGUAGES = ("en", "zh")
GATE = 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a model to name, in place of the default two")
    model = parser.parse_args().model
    # The even rows were in view while the confidence was calibrated, so only the odd ones are asked.
    rows = [json.loads(line) for line in DATA.read_text(encoding="utf-8").splitlines()]
    download_model(model) if model else download_both_models()
    with installation() as familiar:
        familiar.env |= MODEL_ENV
        if model:
            familiar.configure(search={"model": model})
        familiar.start()
        for language in LANGUAGES:
            for row in filter(lambda row: "fact" in row, rows):
                familiar.tool("capture_fact", content=row["fact"][language], project=language)
        familiar.tool("consolidate")
        familiar.run("reindex")
        for stored, asked in ((stored, asked) for stored in LANGUAGES for asked in LANGUAGES):
            right, stray = [], []
            for row in rows[1::2]:
                answer = familiar.tool("search_knowledge", query=row["question"][asked], project=stored)
                confidences = {
                    result["fact"]["content"]: result["confidence"] for result in answer["results"]
                }
                if "fact" in row:
                    right.append(confidences.get(row["fact"][stored], 0))
                else:
                    stray.append(answer["result_confidence"])
            print(
                f"{stored} asked in {asked}: answers have a median of {median(right):.2f},",
                f"and {mean(one >= GATE for one in right):.0%} reach {GATE};",
                f"of prompts with no answer, {mean(one >= GATE for one in stray):.0%} do",
            )


if __name__ == "__main__":
    main()
