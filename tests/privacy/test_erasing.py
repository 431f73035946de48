import io
import json
import shutil
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.utils import timezone
from django_q.models import Task

from cmdmemory.models import Lesson, NeverAllow, Run, Workspace
from cmdmemory.rules.syncing import sync_rules
from config.database.backups import new_path
from config.database.engines import OWN_APPS
from config.errors import FamiliarError
from config.hooks import spool
from config.privacy import erasing, places
from knowledge.memory.facts import merge_entities
from knowledge.models import Capture, Entity, Event, Fact, Session
from nudges.models import Attempt, Backend, Nudge
from tests.knowledge.transfer.samples import lines, turn

# What the walk leaves out, and why that is safe. A new table must be walked, or be argued for here.
ACCESS_AND_QUEUES = ("auth_", "config_", "django_", "oauth2_")
INDEXES = ("knowledge_fact_", "knowledge_event_")  # emptied by triggers, and purged by `forget`


def files_holding(words):
    database = Path(connection.settings_dict["NAME"])
    paths = {*settings.DATA_DIR.rglob("*"), *database.parent.glob(f"{database.name}*")}
    forms = {words.encode(), json.dumps(words)[1:-1].encode()}
    return sorted(
        str(path)
        for path in paths
        if path.is_file() and any(form in path.read_bytes().lower() for form in forms)
    )


def test_no_table_or_column_escapes_the_walk(db):
    models = [model for app in OWN_APPS for model in apps.get_app_config(app).get_models()]
    others = set(connection.introspection.table_names()) - {model._meta.db_table for model in models}
    assert [table for table in others if not table.startswith(ACCESS_AND_QUEUES + INDEXES)] == []
    kinds = {field.get_internal_type() for model in models for field in model._meta.concrete_fields}
    wordless = (
        "AutoField",
        "IntegerField",
        "FloatField",
        "BooleanField",
        "TimeField",
        "DateField",
        "UUIDField",
    )
    unknown = {kind for kind in kinds if not kind.endswith(wordless)} - {"ForeignKey", "OneToOneField"}
    assert unknown == {"CharField", "TextField", "JSONField"}


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("words", "part"), [("has quetzalitis", "quetzal"), ("得了胃溃疡", "溃疡")])
def test_no_byte_is_left_outside_the_backups_that_are_named(
    words, part, shell, call, tell, erase, tables_holding
):
    call_command("backup", new_path("daily"), stdout=io.StringIO())
    shell.send("UserPromptSubmit", prompt=f"Mind that Zed {words}, so keep it short")
    shell.send("Stop", last_assistant_message=f"Noted: Zed {words.upper()}. Anything else?")
    tell(f"Zed {words} and needs rest", "I keep bees")
    shell.fails(f"./mail '{words}'", times=2, output=f"mail: {words}: Permission denied")
    shell.revoke(f"./tell '{words}'")
    Session.objects.update(summary="Talked about Zed's illness")
    nudge = Nudge.objects.create(name="n", backend=Backend.objects.create(name="b"), message=f"Zed {words}")
    Attempt.objects.create(nudge=nudge, message=f"[nudge] Ask if Zed {words}", reply=words)
    Task.objects.create(id="1", name="t", result=words, started=timezone.now(), stopped=timezone.now())
    assert call("search_events", query=words)["results"]  # which builds the index
    call_command("backup", later := new_path("daily"), stdout=io.StringIO())
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s2", "prompt": f"Again: Zed {words}"}
    spool.add(settings.DATA_DIR, spool.Entry("e1", 1, "", payload))
    (settings.DATA_DIR / "logs" / "familiar.log.1").write_text(f"ERROR cannot file {words!r}\n")

    before = files_holding(part)
    shown = {place["name"] for place in erase(words, "--dry-run")["places"]}
    assert files_holding(part) == before
    assert shown >= {"Facts", "Messages", "Conversations", "Lessons", "Nudge history", "Spool and log files"}

    assert erase(words, "--yes")["backups"] == files_holding(part) == [str(later)]
    assert tables_holding(part) == [] and NeverAllow.objects.get().command == "./tell '[erased]'"
    assert [fact.content for fact in Fact.objects.all()] == ["I keep bees"]
    assert Event.objects.filter(content="Noted: Zed [erased]. Anything else?").exists()
    assert Task.objects.get(id="1").result == "[erased]" and not Session.objects.exclude(summary="")


def test_an_allow_rule_leaves_its_settings_file(shell, erase, tables_holding):
    record = {"command": "ls quetzalitis", "scope": "project"}
    settings_file = {
        "permissions": {"allow": ["Bash(ls quetzalitis *)", "Bash(make *)"]},
        "aiMemoryPlugin": {"managedAutoAllowRules": [record]},
    }
    shell.path().write_text(json.dumps(settings_file))
    shell.works("ls")
    sync_rules(Workspace.objects.get())
    assert tables_holding("quetzal") == ["cmdmemory_rule"]
    assert str(shell.path()) in json.dumps(erase("quetzalitis", "--yes"), ensure_ascii=False)
    assert shell.allowed() == ["Bash(make *)"] and "quetzal" not in shell.path().read_text()
    assert tables_holding("quetzal") == []


@pytest.mark.long
def test_paraphrases_are_offered_and_go_only_if_asked(hook, tell, held, erase):
    tell("I was diagnosed with quetzalitis", "My quetzalitis diagnosis needs a yearly scan", "I keep bees")
    hook("Stop", last_assistant_message="Sorry that they diagnosed quetzalitis.")
    fact = Fact.objects.get(content__startswith="I was").uid
    offered = erase("--fact", fact, "--dry-run")["paraphrases"]
    assert [one["kind"] for one in offered] == ["fact", "message"]
    erase("--fact", fact, "--paraphrases", "--yes")
    assert held() == ["I keep bees"] and Event.objects.get().content == "[erased]"


@pytest.mark.long
@pytest.mark.parametrize("facts", [["Bob likes chess"], ["Bob likes chess", "Bob plays tennis"]])
def test_a_merge_outlives_the_first_fact(facts, tell, call, erase):
    tell("Robert works at Globex", *facts)
    merge_entities(keep=Entity.objects.get(name="Robert"), others=Entity.objects.filter(name="Bob"))
    erase("--fact", Fact.objects.get(content=facts[0]).uid, "--yes")
    assert call("get_entity", name="Bob")["entity"]["name"] == "Robert"


@pytest.mark.long
def test_a_conversation_goes_with_what_only_it_said(shell, call, tell, held, erase, tables_holding):
    shell.send("UserPromptSubmit", prompt="Look at the quetzal")
    shell.fails("cat quetzal.txt", times=2)
    tell("I adopted a quetzal", "I keep bees", session_id=shell.session)
    tell("I keep bees", session_id="other")
    shell.send("Stop", session_id="other", last_assistant_message="You said: I adopted a quetzal.")
    assert {"cmdmemory_run", "knowledge_event", "knowledge_fact"} <= set(tables_holding("quetzal"))
    erase("--conversation", shell.session, "--yes")
    assert tables_holding("quetzal") == [] and held() == ["I keep bees"]
    assert [session.uid for session in Session.objects.all()] == ["other"]


@pytest.mark.long
@pytest.mark.parametrize("spelled", ["quetzal", "."])
def test_a_project_goes_and_its_neighbour_stays(
    make_shell, tell, held, erase, tables_holding, spelled, tmp_path, monkeypatch
):
    for name in ("quetzal", "shop"):
        one = make_shell(name)
        one.send("UserPromptSubmit", prompt=f"Build the {name}")
        one.fails("npm test", times=2)
        tell("Tests run with pytest", f"The mascot is a {name} puppet", project=name)
    monkeypatch.chdir(tmp_path / "quetzal")
    erase("--project", spelled, "--yes")
    assert tables_holding("quetzal") == []
    assert held() == ["Tests run with pytest", "The mascot is a shop puppet"]
    assert (Workspace.objects.count(), Run.objects.count(), Lesson.objects.exclude(project=None).count()) == (
        1,
        2,
        1,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--yes"], "Name the words"),
        ([" ", "--yes"], "at least one word"),
        (["--fact", "nope", "--yes"], "No fact"),
        (["--conversation", "nope", "--yes"], "No conversation"),
        (["--project", "nope", "--yes"], "No project"),
        (["bees"], "Add --yes"),
    ],
)
def test_a_doubtful_erase_changes_nothing(arguments, cause, tell, held, erase):
    tell("I keep bees")
    with pytest.raises(FamiliarError, match=cause):
        erase(*arguments)
    assert held() == ["I keep bees"]


@pytest.mark.long
@pytest.mark.parametrize(("answer", "left"), [("n", ["I keep a bee"]), ("y", [])])
def test_a_terminal_is_warned_and_asked(answer, left, tell, held, monkeypatch):
    tell("I keep a bee")
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    call_command("erase", "a", stdout=(output := io.StringIO()))
    assert "short or common" in output.getvalue() and held() == left


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("step", ["bury", "wipe_deleted"])
def test_an_interrupted_erase_can_be_run_again(step, tell, held, erase, monkeypatch):
    tell("I adopted a quetzal")
    arguments = ("--fact", Fact.objects.get().uid, "--yes")

    def interrupt(**_arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasing, step, interrupt)
        erase(*arguments)
    assert held() == (["I adopted a quetzal"] if step == "bury" else [])
    erase(*arguments)
    assert files_holding("quetzal") == []


def test_old_rows_are_searched_before_the_lock_and_new_ones_under_it(hook, monkeypatch, tables_holding):
    monkeypatch.setattr(places, "BATCH", 2)
    for said in ("A quetzal", *(f"Old {number}" for number in range(9))):
        hook("Stop", last_assistant_message=said)
    read, real_read = [], places._read

    def meanwhile():
        Event.objects.filter(content="Old 8").update(content="Filled in: quetzal")
        hook("Stop", last_assistant_message="Another quetzal")
        monkeypatch.setattr(places, "_read", lambda *asked: read.append(real_read(*asked)) or read[-1])

    monkeypatch.setattr("config.hooks.route.drain_spool", meanwhile)
    erasing.erase(target=erasing.Target(words=("quetzal",)))
    assert tables_holding("quetzal") == [] and "Old 7" in str(read) and "Old 3" not in str(read)


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
def test_another_connections_checkpoint_is_waited_for(tell, erase):
    answers = ["SELECT 1, -1, -1"]  # what SQLite says at once while another checkpoint runs

    def busy_once(execute, sql, *rest):
        return execute(answers.pop() if answers and "wal_checkpoint" in sql else sql, *rest)

    tell("I adopted a quetzal")
    with connection.execute_wrapper(busy_once):
        assert erase("quetzal", "--yes")["erased"]
    assert len(answers) == (0 if connection.vendor == "sqlite" else 1)  # only SQLite is asked to checkpoint
    assert files_holding("quetzal") == []


def test_a_never_allow_entry_still_forbids(shell, erase):
    shell.revoke("git log quetzalitis")
    erase("quetzalitis", "--yes")
    shell.decided("git log quetzalitis", "user_temporary", times=6)
    shell.decided("git status", "user_temporary", times=6)
    shell.send("Stop")
    allowed = shell.allowed() + shell.allowed("settings.local.json")
    assert allowed == ["Bash(git status *)"]


@pytest.mark.long
@pytest.mark.parametrize("words", ["I adopted a quetzal", "我收养了一只绿咬鹃"])
def test_an_import_brings_nothing_back(words, hook, tell, held, erase, tables_holding, tmp_path, capsys):
    (listing := tmp_path / "list.md").write_text(f"- {words}\n- I keep bees\n")
    call_command("import_knowledge", listing, stdout=io.StringIO())
    hook("Stop", last_assistant_message=f"Noted: {words}!")
    hook("UserPromptSubmit", session_id="private", prompt="Zebulon is visiting")
    call_command("export_knowledge")
    (tmp_path / "export.json").write_text(capsys.readouterr().out)
    erase("--fact", Fact.objects.get(content=words).uid, "--conversation", "private", "--yes")
    Event.objects.all().delete()  # as pruning does

    listing.write_text(f"- I keep bees\n- {words.upper()}.\n")
    for path in (listing, tmp_path / "export.json"):
        call_command("import_knowledge", path, stdout=(output := io.StringIO()))
        assert "records that you erased" in output.getvalue() and "Skipped" not in output.getvalue()
    assert held() == ["I keep bees"] and tables_holding(words) == tables_holding("zebulon") == []
    assert Event.objects.get().content == "Noted: [erased]!"
    tell(words)
    assert held() == ["I keep bees", words]


def test_consolidation_brings_nothing_back(hook, call, held, erase):
    hook("UserPromptSubmit", prompt="I live in Quetzaltenango. I am allergic to peanuts.")
    erase("Quetzaltenango", "--yes")
    call("consolidate")
    assert held() == ["I am allergic to peanuts."]


@pytest.mark.parametrize(
    "program", ["familiar", "familiar --data '/my data'", "python -E /lib/familiar_manage.py --data=/d"]
)
def test_an_assistant_s_erase_command_is_not_recorded(program, shell, tables_holding):
    shell.works(f"{program} erase quetzalitis --yes", stdout="Facts: 1 to be deleted\n  I have quetzalitis")
    shell.works("ls", stdout="notes.md")
    assert [event.content for event in Event.objects.all()] == ["Bash: ls\nnotes.md"]
    assert tables_holding("quetzal") == []


DIAGNOSIS = "I was diagnosed with quetzalitis by Dr. Zebulon"


@pytest.fixture
def told_in_a_conversation(hook, tell):
    hook("UserPromptSubmit", prompt=f"{DIAGNOSIS}.")
    tell(DIAGNOSIS, session_id="session-1")
    hook("Stop", last_assistant_message="I am sorry about the feather illness. Zebulon is a good doctor.")
    hook("UserPromptSubmit", prompt="Now tidy the importer")
    hook("Stop", last_assistant_message="The importer is tidy.")
    later = "The tests pass. Dr. Zebulon made the diagnosis of quetzalitis for you. Shall I commit?"
    hook("Stop", session_id="later", last_assistant_message=later)


@pytest.mark.long
@pytest.mark.parametrize("by_id", [True, False])
def test_the_direct_reply_and_near_copies_go_too(by_id, told_in_a_conversation, erase, hook, tables_holding):
    Fact.objects.create(content="Dr. Zebulon diagnosed the user with quetzalitis in March")
    erase(*(["--fact", Fact.objects.get(content=DIAGNOSIS).uid] if by_id else [DIAGNOSIS]), "--yes")
    assert tables_holding("quetzal") == tables_holding("zebulon") == tables_holding("feather") == []
    assert list(Event.objects.order_by("pk").values_list("content", flat=True))[1:] == [
        "[erased]",
        "Now tidy the importer",
        "The importer is tidy.",
        "The tests pass. [erased]. Shall I commit?",
    ]
    assert "zebulon" not in str(hook("SessionStart", session_id="next", source="startup")).lower()


@pytest.mark.long
@pytest.mark.parametrize(
    ("erased", "other"),
    [
        ("I like tea", "I like teaching kids to code"),
        ("I like tea", "Ada likes tea"),
        (DIAGNOSIS, "Ada got her quetzalitis diagnosis from Dr. Zebulon"),
        ("The staging server runs on port 8080", "The production server runs on port 8080"),
        ("我对花生和虾过敏", "我对猫毛过敏"),
    ],
)
def test_no_other_fact_goes(erased, other, hook, held, erase):
    hook("UserPromptSubmit", prompt=other)
    Fact.objects.create(content=other, content_hash="other")
    erase("--fact", Fact.objects.create(content=erased).uid, "--yes")
    assert held() == [other] and Event.objects.get().content == other


@pytest.mark.long
def test_a_chinese_restatement_goes(hook, tell, erase):
    tell("我对花生和虾过敏")
    hook("Stop", last_assistant_message="菜单写好了。因为你对虾和花生都过敏，我换了一道菜。")
    erase("--fact", Fact.objects.get().uid, "--yes")
    assert Event.objects.get().content == "菜单写好了。[erased]。"


@pytest.mark.long
def test_a_command_with_a_facts_words_is_no_copy(shell, tell, erase):
    shell.works("uv run pytest tests")
    tell("Tests run with pytest")
    erase("--fact", Fact.objects.get().uid, "--yes")
    assert Run.objects.get().command == "uv run pytest tests"


@pytest.mark.long
def test_any_row_can_be_spared_and_is_named_as_left(hook, tell, held, erase):
    tell("I like tea", "I like tea ceremonies")
    hook("Stop", last_assistant_message="So: I like tea is what you wrote.")
    rows = {
        excerpt: row
        for place in erase("I like tea", "--dry-run")["places"]
        for excerpt, row in zip(place["excerpts"], place["rows"], strict=False)
        if row
    }
    kept = ["I like tea ceremonies", "So: I like tea is what you wrote."]
    result = erase("I like tea", *(f"--spare={rows[text]}" for text in kept), "--yes")
    assert held() == [Capture.objects.get().content] == kept[:1] and Event.objects.get().content == kept[1]
    assert sorted(excerpt for place in result["spared"] for excerpt in place["excerpts"]) == kept


@pytest.mark.long
def test_a_corrections_reason_goes_with_the_value(tell, call, erase, tables_holding):
    tell("My doctor is Dr. Meyer")
    correction = {"content": "My doctor is Dr. Zebulon", "reason": "Zebulon took over the practice"}
    new = call("update_fact", fact_id=Fact.objects.get().uid, **correction)
    assert tables_holding("took over the practice") == ["knowledge_fact"]
    erase("--fact", new["fact_id"], "--yes")
    assert tables_holding("zebulon") == [] and Fact.objects.get().content == "My doctor is Dr. Meyer"


def test_shared_files_that_hold_the_words_are_named(shell, erase):
    shell.send("UserPromptSubmit", prompt="Start")
    (shared := shell.folder / ".familiar").mkdir()
    (shared / "mascot.md").write_text("The mascot is a quetzal\n")
    (shared / "tests.md").write_text("Tests run with pytest\n")
    assert erase("quetzal", "--yes")["files"] == [str(shared / "mascot.md")]


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
def test_an_erase_that_ran_out_of_disk_is_finished_by_the_next(tell, erase, admin_client):
    def full_disk(execute, sql, *rest):
        if sql.startswith("VACUUM"):
            raise OperationalError("database or disk is full")
        return execute(sql, *rest)

    tell("I adopted a quetzal")
    with (
        connection.execute_wrapper(full_disk),
        pytest.raises(FamiliarError, match="not finished"),
    ):
        erase("quetzal", "--yes")
    assert "An erase was interrupted" in admin_client.get("/admin/erase/").content.decode()
    assert "interrupted erase" in erase("quetzal", "--yes")["places"][0]["name"]
    assert files_holding("quetzal") == [] and erase("quetzal", "--dry-run")["places"] == []


def test_a_reply_that_confirms_an_erase_does_not_bring_it_back(tell, hook, erase):
    tell("I adopted a quetzal")
    erase("I adopted a quetzal", "--yes")
    hook("Stop", last_assistant_message="I have erased “I adopted a quetzal”.")
    assert Event.objects.get().content == "I have erased “[erased]”."


@pytest.mark.long
def test_a_transcript_does_not_bring_back_the_reply(told_in_a_conversation, erase, tables_holding, tmp_path):
    reply = Event.objects.get(content__contains="feather").content
    erase("--fact", Fact.objects.get().uid, "--yes")
    transcript = lines(turn("1", "user", "Hello again"), turn("2", "assistant", reply))
    (tmp_path / "t.jsonl").write_text(transcript.replace('"s1"', '"session-1"'))
    call_command("import_knowledge", tmp_path / "t.jsonl", stdout=io.StringIO())
    assert (tables_holding("Hello again"), tables_holding("feather")) == (["knowledge_event"], [])


@pytest.mark.parametrize(
    ("words", "left"),
    [("the clinic\r\nquetzal", []), ("the\r\nclinic", ["Ada left the clinic", "I feed the quetzal"])],
)
def test_words_added_on_the_preview_go_too_unless_they_are_common(words, left, tell, held, admin_client):
    tell("Ada left the clinic", "I feed the quetzal")
    admin_client.post("/admin/erase/", {"words": words, "shown_words": ["the clinic"], "shown_project": ""})
    assert held() == left


def test_events_that_wait_for_another_machine_lose_the_words(erase):
    (remote := settings.DATA_DIR / "remotes" / "example.org").mkdir(parents=True, exist_ok=True)
    spool.add(remote, spool.Entry("e1", 1, "", {"prompt": "I adopted a quetzal today"}))
    try:
        erase("quetzal", "--yes")
        assert "I adopted a [erased] today" in next(remote.rglob("*.json")).read_text()
    finally:
        shutil.rmtree(remote.parent)
