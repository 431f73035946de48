"""Reading text for search: its terms, the dates that it names and who says it. Free of Django."""
