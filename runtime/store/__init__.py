"""Write and load run files."""
