"""A run's summary, where no model wrote one."""

from django.db.models import Count, F, QuerySet

from knowledge.models import Capture


def summarise(captures: QuerySet[Capture]) -> str:
    """Counts only: a quoted fact would stay in the briefing after it was corrected."""
    new = captures.filter(uid=F("fact__uid")).values_list("domain").annotate(count=Count("pk"))
    by_domain = dict(new.order_by("-count", "domain"))
    learned = sum(by_domain.values())
    repeated = captures.count() - learned
    sentences = []
    if learned:
        domains = ", ".join(f"{domain} ({count})" for domain, count in list(by_domain.items())[:8])
        sentences.append(f"Learned {learned} fact{'s' * (learned != 1)}: {domains}.")
    if repeated:
        sentences.append(f"Heard {repeated} again.")
    return " ".join(sentences)
