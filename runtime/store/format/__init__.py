"""How the working types are written in a run file. docs/running.md describes it for users.

Format 2 is format 1 with `additions`, so a file migrates by taking that number, and takes it only when it
first holds one.
"""
