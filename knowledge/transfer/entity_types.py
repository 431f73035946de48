"""Other tools' words for the types of entity."""

from knowledge.models import Entity

_SYNONYMS = {
    Entity.Type.PERSON: ("people", "user", "human", "individual", "contact"),
    Entity.Type.ORGANISATION: ("organization", "org", "company", "employer", "team", "institution"),
    Entity.Type.PLACE: ("location", "city", "country", "region"),
    Entity.Type.PRODUCT: ("tool", "software", "app"),
}


def entity_type(word: object) -> str:
    """Ours where we have one, and otherwise theirs."""
    word = str(word or "").strip().lower()[: Entity._meta.get_field("type").max_length]
    ours = next((kind.value for kind, synonyms in _SYNONYMS.items() if word in synonyms), word)
    return ours or Entity.Type.OTHER.value
