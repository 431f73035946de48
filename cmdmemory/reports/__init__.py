"""What command memory tells people: summaries, explanations, health and the home page."""
