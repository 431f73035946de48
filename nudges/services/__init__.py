"""What the admin, the API, the command and the jobs all call."""
