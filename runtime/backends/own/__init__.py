"""A team's own system as the model: `http:` for a web service, and `python:` for a function in a file."""
