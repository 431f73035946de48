"""What a connector such as claude.ai does, step by step, through Django's test client."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.test import Client

CALLBACK = "http://127.0.0.1:9/callback"
RESOURCE = "http://testserver/mcp"
VERIFIER = "v" * 64
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


def register(**changes):
    metadata = {"client_name": "Claude", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
    return Client().post("/oauth/register", metadata | changes, content_type="application/json")


def rpc(secret, method, headers=None, **params):
    usual = {"Authorization": f"Bearer {secret}", "Accept": "application/json, text/event-stream"}
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return Client().post("/mcp", message, content_type="application/json", headers=usual | (headers or {}))


def call(secret, tool, /, **arguments):
    return rpc(secret, "tools/call", name=tool, arguments=arguments).json()["result"]


def answer_in(redirect):
    return dict(parse_qsl(urlsplit(redirect["Location"]).query))


class Connector:
    def __init__(self, **metadata):
        registered = register(**metadata).json()
        self.identity = {key: registered[key] for key in ("client_id", "client_secret") if key in registered}

    def address(self, **changes):
        """Of the consent page. None leaves a parameter out."""
        query = {
            "client_id": self.identity["client_id"],
            "response_type": "code",
            "redirect_uri": CALLBACK,
            "state": "s",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": RESOURCE,
        } | changes
        return f"/oauth/authorize?{urlencode({key: value for key, value in query.items() if value})}"

    def code(self, owner, query=None, **ticked):
        consent = {"name": "Claude", "scopes": ["read", "write"]} | ticked
        return answer_in(owner.post(self.address(**query or {}), consent))["code"]

    def exchange(self, code, **changes):
        proof = {"code": code, "redirect_uri": CALLBACK, "code_verifier": VERIFIER}
        return self._token(grant_type="authorization_code", **proof | changes)

    def connect(self, owner, query=None, **ticked):
        return self.exchange(self.code(owner, query, **ticked))

    def refresh(self, tokens, **changes):
        return self._token(grant_type="refresh_token", refresh_token=tokens["refresh_token"], **changes)

    def _token(self, **form):
        return Client().post("/oauth/token", self.identity | form).json()
