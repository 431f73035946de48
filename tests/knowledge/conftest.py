import pytest
from django.conf import settings


@pytest.fixture
def call(api):
    """`call("capture_fact", content=...)` gives the tool's result; `by=` is another token's client."""

    def post(tool, /, *, by=api, status=200, headers=None, **arguments):
        response = by.post(f"/api/knowledge/{tool}", arguments, headers=headers)
        assert response.status_code == status, response.content
        return response.json()

    return post


@pytest.fixture
def tell(call):
    """Capture some facts and consolidate them. Gives the consolidation's result."""

    def capture(*contents, **arguments):
        for content in contents:
            call("capture_fact", content=content, **arguments)
        return call("consolidate")

    return capture


@pytest.fixture
def held(api):
    """The texts of the facts of one status, oldest first."""

    def listing(status="active"):
        return [
            fact["content"] for fact in api.get(f"/api/knowledge/facts?status={status}").json()["results"]
        ]

    return listing


@pytest.fixture
def disputes(call):
    """The open disputes, each as its older and its newer text."""
    return lambda: [
        (one["older"]["content"], one["newer"]["content"]) for one in call("consolidate")["conflicts"]
    ]


@pytest.fixture
def use_provider(monkeypatch, set_options):
    def choose(name, variables=None, **intelligence):
        for variable, value in {"FAMILIAR_PROVIDER": name, **(variables or {})}.items():
            monkeypatch.setitem(settings.ENV.ENVIRON, variable, value)
        set_options(intelligence=intelligence)

    return choose
