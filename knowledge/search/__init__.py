"""Finding facts and events by their words, their meaning and what they are about."""
