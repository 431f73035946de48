"""Web Push to a subscribed phone or browser."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from py_vapid import Vapid

from config.llm import uses_proxy
from config.privacy.redaction import scrub
from config.server.discovery import is_loopback
from nudges.channels.base import (
    PUSH_SECONDS,
    Expired,
    Notification,
    PushFailed,
    Refused,
    refusal,
    validate_address,
)
from nudges.claims import free_connection
from nudges.models import Channel, VapidKey

# The default of 0 would drop every push to a sleeping phone.
TTL_SECONDS = 12 * 60 * 60
LARGEST_PAYLOAD = 3993
# Apple asks that a signature be renewed at most once an hour, and none may last longer than a day.
SIGNATURE_LASTS, SIGNATURE_IS_USED = 12 * 60 * 60, 6 * 60 * 60


def validate(channel: Channel) -> None:
    validate_address(channel.address)
    if not channel.address.startswith("https://") and not is_loopback(channel.address):
        raise ValidationError({"address": _("A push service's address starts with https://.")})
    try:
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), _decode(channel.keys["p256dh"]))
        valid = set(channel.keys) == {"p256dh", "auth"} and len(_decode(channel.keys["auth"])) == 16
    except (LookupError, TypeError, ValueError):
        valid = False
    if not valid:
        raise ValidationError({"keys": _("Give the subscription's p256dh and auth keys.")})


def push(channel: Channel, notification: Notification) -> None:
    # Imported late: they cost 20 MB, which a server without devices need not pay.
    import requests
    from pywebpush import WebPushException, webpush

    payload = json.dumps(asdict(notification), ensure_ascii=False)
    if len(payload.encode()) > LARGEST_PAYLOAD:
        raise PushFailed(_("PUSH_TITLE and PUSH_URL are too long for Web Push"))
    signature = _signature_for(channel.address)
    free_connection()
    with requests.Session() as session:
        # Otherwise a redirect is followed as an empty GET, and reported as success.
        session.max_redirects = 0
        session.trust_env = uses_proxy(channel.address)
        try:
            webpush(
                {"endpoint": channel.address, "keys": channel.keys},
                payload,
                ttl=TTL_SECONDS,
                timeout=PUSH_SECONDS,
                headers={"Urgency": "high", "Authorization": signature},
                requests_session=session,
            )
        except WebPushException as error:
            raise _failure(error.response, channel) from None
        except requests.RequestException as error:
            if error.response is not None:  # a redirect
                raise PushFailed(f"HTTP {error.response.status_code}") from None
            # Its message quotes the address, which is the subscription's secret.
            raise PushFailed(_("The push service could not be reached.")) from None


def _failure(response: Any, channel: Channel) -> PushFailed:
    if response is None:
        return Refused(_("the subscription is not usable"))
    status, address = response.status_code, channel.address
    if status in (404, 410):
        return Expired(_("HTTP %d: the subscription expired, and was removed") % status)
    if status in (400, 401, 403, 413):
        if channel.phone_id and is_loopback(address):
            return Refused(f"HTTP {status}")  # a phone must not read what this machine's programs answer
        said = response.text[:1000].replace(address.rpartition("/")[2] or address, "…")
        return Refused(f"HTTP {status}: {' '.join(scrub(said).split())[:200]}".removesuffix(": "))
    return refusal(response.status_code, response.headers.get("Retry-After", ""))


def _signature_for(address: str) -> str:
    """Return the Authorization header for this push service. It is stored, since any process may push."""
    key, parts, now = signing_key(), urlsplit(address), int(timezone.now().timestamp())
    claims = {"aud": f"{parts.scheme}://{parts.netloc}", "sub": _contact()}
    name = " ".join(claims.values())
    with transaction.atomic():
        stored = VapidKey.objects.select_for_update().get(pk=1)
        usable = {
            service: signed
            for service, signed in stored.signatures.items()
            if 0 <= now - signed["at"] < SIGNATURE_IS_USED
        }
        if name not in usable:
            header = key.sign(claims | {"exp": now + SIGNATURE_LASTS})["Authorization"]
            stored.signatures = usable = usable | {name: {"at": now, "header": header}}
            stored.save(update_fields=["signatures"])
    return str(usable[name]["header"])


def signing_key() -> Vapid:
    stored, _made = VapidKey.objects.get_or_create(pk=1, defaults={"private_pem": _new_pem()})
    return Vapid.from_pem(stored.private_pem.encode())


def public_key() -> str:
    """What a browser needs as `applicationServerKey`."""
    point = signing_key().public_key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_b64encode(point).decode().rstrip("=")


def _new_pem() -> str:
    key = Vapid()
    key.generate_keys()
    return str(key.private_pem().decode())


def _contact() -> str:
    """Push services want a bare https origin or a mail address; Apple refuses local names."""
    public = settings.PUBLIC_URL
    host = public.removeprefix("https://").partition(":")[0]
    named = "." in host and host[-1].isalpha() and not host.endswith((".local", ".invalid", ".localhost"))
    return f"https://{host}" if public.startswith("https://") and named else "mailto:familiar@example.com"


def _decode(key: str) -> bytes:
    return urlsafe_b64decode(key + "==")
