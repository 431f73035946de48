"""Did this success fix that failure, and may it be recommended? Nothing here knows Django."""
