import re
import shutil
from html.parser import HTMLParser
from urllib.parse import urljoin

import polib
import pytest

from config.accounts.grants import Scope
from config.accounts.tokens import create_token
from knowledge.models import Event
from nudges.models import Backend, Channel, Nudge
from nudges.services import save_nudge
from tests.knowledge.admin.stock import stock_everything
from tests.support.connector import Connector
from tests.support.messages import APPS, CATALOGUE, extract
from tests.support.tools import ROOT


@pytest.mark.gettext
@pytest.mark.parametrize("app", APPS)
def test_every_message_is_translated_and_compiled(app):
    assert shutil.which("xgettext"), "gettext is missing. `make test-all` installs it."
    catalogue = extract(app)
    assert [entry.msgid for entry in catalogue if not entry.translated()] == []
    compiled = polib.mofile(str(ROOT / app / CATALOGUE.with_suffix(".mo")))
    assert {(entry.msgid, entry.msgstr) for entry in compiled} == {
        (entry.msgid, entry.msgstr) for entry in catalogue
    }


def test_no_message_has_two_translations():
    """Django merges the apps' catalogues, so a word with two senses needs a context."""
    seen = {}
    for app in APPS:
        for entry in polib.pofile(str(ROOT / app / CATALOGUE)):
            assert seen.setdefault(entry.msgid_with_context, entry.msgstr) == entry.msgstr, entry.msgid


# An English word, its one translation, and the others that have been used for it.
GLOSSARY = {
    "lesson": ("经验", "教训"),
    "fix": ("修复方法", "解决办法|解决方法|修复办法"),
    "allow rule": ("放行规则", "允许规则"),
    "erase": ("抹除", "彻底删除|永久删除|擦除"),
    "conversation": ("对话", "会话"),
    "summary": ("摘要", "总结|概要"),
    "briefing": ("简报", "简介"),
    "token": ("令牌", "口令|凭证"),
    "nudge": ("轻推", "催促"),
    "account": ("账号", "账户|帐号"),
}


def translations():
    for app in APPS:
        for entry in polib.pofile(str(ROOT / app / CATALOGUE)).translated_entries():
            yield entry.msgid, entry.msgstr or entry.msgstr_plural[0]


def test_each_thing_has_one_word():
    strays = [
        f"{chinese}: say {word}"
        for english, chinese in translations()
        for thing, (word, others) in GLOSSARY.items()
        if thing[:-1] in english.lower() and re.search(others, chinese)
    ]
    assert not strays, "\n".join(strays)


def test_a_translation_is_chinese_and_keeps_its_placeholders():
    def placeholders(text):
        return set(re.findall(r"%(?:\(\w+\))?[sd]", text))

    faulty = [
        english
        for english, chinese in translations()
        if placeholders(english) != placeholders(chinese) or (chinese.isascii() and english.count(" ") > 1)
    ]
    assert faulty == []


class Page(HTMLParser):
    """The words that a person reads on a page, and its links. Code and quotations may be English."""

    UNREAD = ("script", "style", "code", "pre", "textarea")

    def __init__(self, html):
        super().__init__()
        self.texts, self.links, self.unread = [], [], 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.unread += tag in self.UNREAD
        self.texts += [value for name, value in attributes if name in ("placeholder", "aria-label") and value]
        self.links += [value for name, value in attributes if (tag, name) == ("a", "href")]

    def handle_endtag(self, tag):
        self.unread -= tag in self.UNREAD

    def handle_data(self, text):
        self.texts += [] if self.unread else [text]


def words_in(text):
    """Not paths, addresses, keys, placeholders or commands in backquotes."""
    plain = re.sub(r"`[^`]*`|{{\w+}}|[!-~]*[a-zA-Z0-9][/_.=@-][a-zA-Z0-9][!-~]*", " ", text)
    return set(re.findall(r"[A-Za-z]{3,}", plain))


@pytest.mark.long
def test_no_english_is_left_on_the_chinese_pages(admin_client, admin_user, set_options, hook):
    """Names such as Claude Code may stay: they are the Latin words that the translations keep."""
    kept = {word for _english, chinese in translations() for word in words_in(chinese)}
    stock_everything("蜜蜂")
    Event.objects.update(metadata={})  # its keys are English, and the erase page quotes them
    for _ in range(2):
        call = {"tool_name": "Bash", "tool_input": {"command": "构建"}, "cwd": "/项目"}
        hook("PostToolUseFailure", error="Exit code 1\n错误：无法构建", **call)
    backend = Backend.objects.create(name="聊天", url="http://127.0.0.1:9")
    save_nudge(nudge=Nudge(name="问候", message="你好", backend=backend))
    Channel.objects.create(name="手机", kind="endpoint", address="http://127.0.0.1:9")
    create_token(name="笔记本", scopes=list(Scope), domains=["蜜蜂"])
    set_options(language="zh-hans")
    stocked = {"bees", "honey", "wasps", "English", admin_user.username}

    waiting = ["/admin/", "/admin/gone/", "/admin/knowledge/fact/search/?q=蜜蜂", Connector().address()]
    kinds, english = set(), {}
    while waiting:
        url = waiting.pop()
        if (kind := re.sub(r"\d+|\?.*", "", url) + ("?" if "q=" in url else "")) in kinds:
            continue
        kinds.add(kind)
        response = admin_client.get(url)
        if "html" in response["Content-Type"]:
            page = Page(response.text)
            links = (urljoin(url, link) for link in page.links)
            waiting += [link for link in links if link.startswith(("/admin/", "/chat/"))]
            english |= {text.strip(): url for text in page.texts if words_in(text) - kept - stocked}
    assert len(kinds) > 40
    assert not english, "\n".join(f"{url}: {text}" for text, url in english.items())
