"""Replays a month of work through the hooks, then asks each question in a new conversation.

Given: the briefing and the prompt's context together hold an answer. Misled: they hold something stale, and
no answer. Case does not count. Quiet: a prompt that needs no memory gets none.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice, product
from pathlib import Path
from typing import Any

from benchmarks.harness import installation, verdict
from benchmarks.replay import NO_JOB_AT_THE_END, Conversation, repository
from tests.support.embedding import MODEL_ENV, download_both_models
from tests.support.familiar import Familiar

Row = dict[str, Any]

BRIEFING_BYTES, PROMPT_BYTES, UNRELATED = 4000, 1200, 100
# Each unrelated fact is one subject with one remark.
FILLER = {
    "English": (
        "The audit exporter|The sitemap builder|The avatar resizer|The feature flag client|The PDF renderer"
        "|The search indexer|The newsletter job|The locale loader|The health probe|The metrics sidecar",
        "{} logs at the info level.|{} was rewritten in the spring.|{} retries three times."
        "|{} has its own README.|{} must stay under 200 lines.|{} reads its settings from a YAML file."
        "|{} runs once an hour.|{} was renamed because the old name confused people.|{} has no owner yet."
        "|{} times out after a minute.",
    ),
    "Chinese": (
        "审计导出器|站点地图生成器|头像缩放服务|功能开关客户端|PDF 渲染器"
        "|搜索索引器|邮件简报任务|语言包加载器|健康探针|指标采集器",
        "{}的日志级别是 info。|{}在春天重写过。|{}失败后重试三次。|{}有自己的说明文档。|{}不能超过两百行。"
        "|{}从 YAML 文件读取配置。|{}每小时运行一次。"
        "|{}因为旧名字容易误解而改过名。|{}暂时没有负责人。|{}一分钟后超时。",
    ),
}


class Replay:
    def __init__(self, familiar: Familiar) -> None:
        self.familiar = familiar
        now = datetime.now(UTC)
        self.saturday = now - timedelta(days=(now.weekday() - 5) % 7, minutes=5)

    def converse(self, messages: list[Row]) -> None:
        began = self.saturday.replace(hour=10) - timedelta(days=messages[0]["days_ago"])
        conversation = Conversation(self.familiar, repository(self.familiar, messages[0]["repo"]), began)
        conversation.start()
        for message in messages:
            conversation.say(message["role"], message["text"])
            when = {"session_id": conversation.id, "occurred_at": conversation.now.isoformat()}
            for capture in message.get("captures", ()):
                self.familiar.tool("capture_fact", **capture, **when)
        conversation.end()

    def add_unrelated(self, repo: str, language: str) -> None:
        pairs = islice(product(*(part.split("|") for part in FILLER[language])), UNRELATED)
        for number, (subject, remark) in enumerate(pairs):
            said = (self.saturday - timedelta(days=31 + number)).isoformat()
            self.familiar.tool("capture_fact", content=remark.format(subject), project=repo, occurred_at=said)
        self.familiar.tool("consolidate")

    def ask(self, row: Row) -> tuple[str, str]:
        conversation = Conversation(self.familiar, repository(self.familiar, row["repo"]), self.saturday)
        return conversation.start(), conversation.say("user", row["prompt"])


def judge(row: Row, briefing: str, recalled: str) -> str:
    if len(briefing.encode()) > BRIEFING_BYTES or len(recalled.encode()) > PROMPT_BYTES:
        return "over budget"
    if not row["answers"]:
        return "noisy" if recalled else "quiet"
    given = (briefing + recalled).casefold()
    if any(answer.casefold() in given for answer in row["answers"]):
        return "given"
    return "misled" if any(stale.casefold() in given for stale in row["stale"]) else "missed"


def read(path: Path, who: str) -> Iterator[Row]:
    return (row for row in map(json.loads, path.read_text().splitlines()) if row["who"] == who)


def score(folder: Path, who: str, language: str, *, keywords_only: bool, verbose: bool) -> None:
    messages, prompts = list(read(folder / "messages.jsonl", who)), list(read(folder / "prompts.jsonl", who))
    with installation() as familiar:
        familiar.env |= MODEL_ENV
        familiar.configure(consolidation=NO_JOB_AT_THE_END, search={"model": ""} if keywords_only else {})
        replay = Replay(familiar.start())
        for _session, conversation in groupby(messages, lambda message: message["session"]):
            replay.converse(list(conversation))
        for repo in dict.fromkeys(message["repo"] for message in messages):
            replay.add_unrelated(repo, language)
        familiar.run("reindex")
        for tool in ("search_knowledge", "search_events"):  # these wait for the model and the index
            mode = familiar.tool(tool, query=messages[0]["text"])["mode"]
        counts: Counter[str] = Counter()
        for row in prompts:
            briefing, recalled = replay.ask(row)
            counts[outcome := judge(row, briefing, recalled)] += 1
            if verbose and outcome not in ("given", "quiet"):
                print(f"{outcome}: {row['prompt']!r}\n{recalled}")
    questions = sum(bool(row["answers"]) for row in prompts)
    met = counts["given"] >= 0.84 * questions and counts["quiet"] >= 0.8 * (len(prompts) - questions)
    print(
        f"{language} ({mode}): {counts['given']} of {questions} given, {counts['misled']} misled, "
        f"{counts['quiet']} of {len(prompts) - questions} quiet, {counts['over budget']} over budget, which "
        + verdict(met and not counts["misled"] + counts["over budget"], "84% given, none misled, 80% quiet")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent / "data" / "month")
    parser.add_argument("--only", choices=list(FILLER), help="one language's half")
    parser.add_argument("--keywords-only", action="store_true", help="as before any model has arrived")
    parser.add_argument("--verbose", action="store_true", help="show what went wrong")
    arguments = parser.parse_args()
    download_both_models()
    for who, language in zip("AB", FILLER, strict=True):
        if arguments.only in (None, language):
            score(
                arguments.folder,
                who,
                language,
                keywords_only=arguments.keywords_only,
                verbose=arguments.verbose,
            )


if __name__ == "__main__":
    main()
