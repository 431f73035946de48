"""How much is known, and under which domains."""

from django.db.models import Count

from config.accounts.grants import Grant
from knowledge.language.reader import known_domains
from knowledge.models import Capture, Conflict, Consolidation, Entity, Fact, ModelCall
from knowledge.options import current
from knowledge.shapes import Shape

MOST_DOMAINS = 100


def get_stats(grant: Grant) -> Shape:
    counts = _facts_by_domain(grant)
    stats = {
        "facts": {"active_latest": sum(counts.values()), "total": Fact.objects.visible_to(grant).count()},
        "pending": Capture.objects.visible_to(grant).pending().count(),
        "entities": Entity.objects.visible_to(grant).count(),
        "domains": len(counts),
        "conflicts": Conflict.objects.visible_to(grant).open().count(),
        "domain_distribution": [{"domain": name, "count": count} for name, count in counts.items()][
            :MOST_DOMAINS
        ],
    }
    if grant.is_limited:
        runs = (
            Capture.objects.visible_to(grant).exclude(consolidation=None).values("consolidation").distinct()
        )
        return stats | {"consolidations": runs.count()}
    calls = {"last_24_hours": ModelCall.count_today(), "limit": current().intelligence.max_calls_per_day}
    return stats | {"consolidations": Consolidation.objects.count(), "model_calls": calls}


def get_schemas(grant: Grant) -> Shape:
    known = known_domains(current().domains)
    used = (
        Fact.objects.visible_to(grant)
        .active()
        .exclude(subdomain="")
        .values_list("domain", "subdomain")
        .distinct()
    )
    subdomains = {name: set(domain.subdomains) for name, domain in known.items()}
    for name, subdomain in used:
        subdomains.setdefault(name, set()).add(subdomain)
    counts = _facts_by_domain(grant)
    return {
        "domains": [
            {
                "name": name,
                "description": known[name].description if name in known else "",
                "subdomains": sorted(subdomains.get(name, ()))[:30],
                "facts": counts.get(name, 0),
            }
            for name in grant.domains or list(known | counts)[:MOST_DOMAINS]
        ]
    }


def _facts_by_domain(grant: Grant) -> dict[str, int]:
    rows = Fact.objects.visible_to(grant).active().values_list("domain").annotate(count=Count("pk"))
    return dict(rows.order_by("-count", "domain"))
