"""Qwen Code as a model, in its safe mode."""

from pathlib import Path
from typing import Any

from config.assistants.isolated.base import (
    AssistantModel,
    Invocation,
    Outcome,
    asking_for_json,
    copy_env_file,
)
from config.assistants.qwen import Qwen
from config.assistants.records import Payload, json_in, objects_at, text_at

# It has no way to say "no tools". One that a later version adds is offered, but calling it ends the run.
TOOLS = (
    "agent,cron_create,cron_delete,cron_list,enter_worktree,exit_worktree,get_goal,glob,grep_search,"
    "list_agents,loop_wakeup,read_file,read_mcp_resource,record_artifact,report_findings,send_message,skill,"
    "task_stop,tool_call,tool_search,update_goal,web_fetch"
)
ISOLATED = ("--safe-mode", "--chat-recording=false", "--approval-mode=default", "--max-tool-calls=0")


class QwenModel(AssistantModel):
    client = Qwen()
    keys = ("OPENAI_API_KEY", "DASHSCOPE_API_KEY")
    takes_any_key = True
    endpoint = "OPENAI_BASE_URL"
    login_pattern = "OPENAI_(BASE_URL|MODEL)"

    def prepare(self, folder: Path, instructions: str, schema: Payload, model: str) -> Invocation:
        copy_env_file(self.client.folder(), folder)
        arguments = [*ISOLATED, f"--exclude-tools={TOOLS}", "--output-format=json"]
        arguments += [f"--system-prompt={asking_for_json(instructions, schema)}"]
        arguments += [f"--model={model}"] if model else []
        return Invocation(arguments, {"QWEN_RUNTIME_DIR": str(folder), "QWEN_SANDBOX": "false"})

    def read_answer(self, outcome: Outcome) -> Any:
        results = [record for record in objects_at(json_in(outcome.stdout)) if record.get("type") == "result"]
        if not results:
            raise self.no_answer(outcome)
        if results[-1].get("is_error"):
            raise self.failed(text_at(results[-1], "error", "message"))
        return self.parse(text_at(results[-1], "result"))
