from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django_q.models import OrmQ

from config.accounts.grants import OWNER
from config.projects.directory import PERSONAL
from knowledge.admin.labels import LABELS
from knowledge.context.briefing import brief
from knowledge.memory.facts import add_fact, retract_fact
from knowledge.models import Capture, Conflict, Entity, Event, Fact, Session
from knowledge.search.ranking import EVENT_WEIGHTS, FACT_WEIGHTS
from tests.knowledge.admin.stock import make_entity, make_fact
from tests.knowledge.transfer.samples import TEXTS, write_sample
from tests.support.projects import project

ROOT = "/admin/knowledge/"


@pytest.fixture
def post(admin_client):
    return lambda path, **data: admin_client.post(ROOT + path, data, follow=True).content.decode()


@pytest.fixture
def get(admin_client):
    return lambda path, **query: admin_client.get(ROOT + path, query).content.decode()


def test_an_added_fact_is_redacted_and_filed(post):
    assert "Added." in post(
        "fact/add/", content="My doctor's site is https://me:hunter2secret@host", project="p"
    )
    fact = Fact.objects.get()
    assert (fact.domain, fact.project_name, "hunter2" in fact.content) == ("medical", "p", False)


def test_a_refusal_keeps_what_was_typed(post):
    page = post("fact/add/", content="<private>my diary</private>")
    assert "nothing to remember" in page
    assert "my diary" in page
    assert not Capture.objects.exists()


def test_refiling_a_fact_makes_no_new_version(post):
    fact = add_fact(content="Two\nlines")
    post(f"fact/{fact.pk}/correct/", content="Two\r\nlines", domain="work", importance="0.9")
    assert Fact.objects.values_list("domain", "importance").get() == ("work", 0.9)


@pytest.mark.long
def test_what_was_learned_is_kept_edited_moved_or_dropped_from_the_home_page(admin_client, post, hook, call):
    def home():
        return admin_client.get("/admin/").content.decode().partition('id="learned"')[2].partition("</ul>")[0]

    rules = ["Never commit lock files.", "Always squash merges.", "Never use emoji.", "Always sign tags."]
    hook("UserPromptSubmit", prompt=" ".join(rules), cwd="/work/shop")
    call("consolidate")
    kept, edited, moved, dropped = Fact.objects.order_by("pk")
    Fact.objects.filter(pk=kept.pk).update(quote="no <b>lock</b> files please")
    assert all(rule in home() for rule in rules) and "no &lt;b&gt;lock" in home()

    post(f"fact/{kept.pk}/keep/")
    post(f"fact/{edited.pk}/correct/", content="Squash merges.", kind="decision", files="ci/**\r\n a.py\r\n")
    post(f"fact/{moved.pk}/move/", project="")
    assert "will not be learned again" in post(f"fact/{dropped.pk}/drop/")
    assert "Nothing new" in home()

    hook("UserPromptSubmit", prompt=f"{rules[2]} {rules[3]}", cwd="/work/shop", session_id="later")
    call("consolidate")
    facts = Fact.objects.filter(status="active").order_by("pk")
    assert [(fact.content, fact.kind, fact.files, bool(fact.project_name)) for fact in facts] == [
        (rules[0], "instruction", [], True),
        (rules[2], "instruction", [], False),
        ("Squash merges.", "decision", ["ci/**", "a.py"], True),
    ]
    assert facts[1].source_count == 2


def test_a_file_outside_the_repository_is_refused_on_the_form(post):
    assert "errorlist" in post("fact/add/", content="It is generated", files="../secrets")
    assert not Capture.objects.exists()


def test_a_stale_form_cannot_correct_what_was_retracted_meanwhile(post):
    fact = add_fact(content="I own a boat")
    retract_fact(OWNER, fact_id=fact.uid)
    assert "already retracted" in post(f"fact/{fact.pk}/correct/", content="I own a canoe")
    assert Fact.objects.count() == 1


def test_a_retracted_fact_leaves_the_list_and_keeps_its_history(post, get):
    fact = add_fact(content="I own a boat")
    assert "Sold it" in post(f"fact/{fact.pk}/retract/", reason="Sold it")
    assert "I own a boat" not in get("fact/")
    assert "I own a boat" in get("fact/", show="retracted")


def test_retracting_several_asks_first(post):
    first, second, kept = (add_fact(content=f"I own a {thing}") for thing in ("boat", "kite", "drum"))
    chosen = {"action": "retract_selected", "_selected_action": [first.pk, second.pk]}
    assert "Retract 2 facts?" in post("fact/", **chosen, index=0)
    assert Fact.objects.filter(status="active").count() == 3
    post("fact/", **chosen, confirmed="yes")
    assert Fact.objects.get(status="active") == kept


def test_what_waits_can_be_erased_or_sorted_now(post, django_capture_on_commit_callbacks):
    waiting = Capture.objects.create(content="I own a boat")
    with django_capture_on_commit_callbacks(execute=True):
        post("consolidation/start/")
    assert OrmQ.objects.get().func().endswith("consolidate_in_background")
    assert "is gone" in post(f"capture/{waiting.pk}/erase/")
    assert not Capture.objects.exists()


@pytest.mark.parametrize(("keep", "current"), [("older", ["A"]), ("newer", ["B"]), ("both", ["A", "B"])])
def test_settling_a_conflict(keep, current, post):
    conflict = Conflict.objects.create(older=make_fact("A"), newer=make_fact("B"))
    assert "Choose which" in post(f"conflict/{conflict.pk}/settle/", keep="neither")
    assert "No conflicts" in post(f"conflict/{conflict.pk}/settle/", keep=keep)
    assert sorted(Fact.objects.filter(status="active").values_list("content", flat=True)) == current


def test_merging_asks_which_name_stays(post, get):
    bob, robert = make_entity("Bob", make_fact("Bob sails")), make_entity("Robert", make_fact("Robert sings"))
    assert "Select from 2" in post("entity/", action="merge_selected", _selected_action=[bob.pk], index=0)
    chosen = {"action": "merge_selected", "_selected_action": [bob.pk, robert.pk]}
    assert "Which name should stay?" in post("entity/", **chosen, index=0)
    assert "Bob sails" in post("entity/", **chosen, keep=robert.pk)
    assert Entity.objects.get() == robert
    post(f"entity/{robert.pk}/change/", name="Bertie")
    assert all("Robert" in get("entity/", q=name) for name in ("bob", "BERT"))


def test_search_can_look_back_in_time(get):
    moved = datetime(2023, 1, 1, tzinfo=UTC)
    began = {"valid_from": moved.replace(year=2020), "occurred_at": moved.replace(year=2020)}
    make_fact("I live in Berlin", status="superseded", valid_until=moved, **began)
    make_fact("I live in Lisbon")
    now, then = get("fact/search/", q="live"), get("fact/search/", q="live", as_of="2021-06-01")
    assert ["Lisbon" in now, "Berlin" in now, "Lisbon" in then, "Berlin" in then] == [
        True,
        False,
        False,
        True,
    ]
    assert "Berlin" in get("fact/", q="live", show="superseded")


def test_the_list_is_ranked_by_the_search(get):
    make_fact("The green bicycle has a bell")
    make_fact("The door is green")
    page = get("fact/", q="green bicycle")
    assert page.index("has a bell") < page.index("The door")


def test_the_briefing_is_the_assistants_own(admin_client):
    add_fact(content="My name is Nora")
    assert admin_client.get(ROOT + "fact/briefing/").context["briefing"] == brief(OWNER, PERSONAL).text != ""


def test_a_source_opens_on_its_page_of_a_long_conversation(get):
    session = Session.objects.create()
    Event.objects.bulk_create(
        Event(session=session, sequence=n * 2, content=f"line {n}.") for n in range(1, 120)
    )
    page = get(f"session/{session.pk}/change/", at=102)
    assert ("line 51." in page, "line 50." in page) == (True, False)


def test_an_upload_is_imported_and_the_export_downloads(post, admin_client):
    def upload(name, text, **more):
        return post("consolidation/transfer/", file=SimpleUploadedFile(name, text.encode()), **more)

    assert "odd.csv is a table, and no heading says" in upload("odd.csv", "a,b")
    assert "This would be added" in upload("notes.md", TEXTS["notes.md"], dry_run="on")
    assert not Fact.objects.exists()
    upload("notes.md", TEXTS["notes.md"])
    assert "I own a café" in admin_client.get(ROOT + "consolidation/transfer/export/").getvalue().decode()


def test_only_a_database_that_was_offered_is_imported_by_its_path(post, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    post("consolidation/transfer/", found=write_sample(tmp_path, "memory.db"))
    assert not Fact.objects.exists()
    (tmp_path / ".openmemory").mkdir()
    post("consolidation/transfer/", found=write_sample(tmp_path / ".openmemory", "memory.db"))
    assert Fact.objects.count() == 4


def test_every_signal_of_the_search_has_a_label():
    assert LABELS["signal"].keys() == FACT_WEIGHTS.keys() | EVENT_WEIGHTS.keys() | {"dispute"}


def test_matched_words_are_shown_as_typed(get):
    make_fact("Ada runs a bakery")
    assert "(bakeries)" in get("fact/search/", q="bakeries")


def test_a_project_s_list_holds_its_facts_under_every_spelling(get, hook):
    hook("SessionStart", cwd="/work/shop")
    for number, label in enumerate(["shop", "Shop", "/work/shop", "bank"]):
        Fact.objects.create(content=f"Rule {number}", project=project(label))
    listed = get("fact/", project="shop")
    assert [f"Rule {number}" in listed for number in range(4)] == [True, True, True, False]
