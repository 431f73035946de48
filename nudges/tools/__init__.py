"""The companion's tools: which are offered, which calls may run, and running them."""
