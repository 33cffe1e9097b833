"""Models behind an HTTP API.

`providers` holds the vendors as rows of data, and `model` settles a profile against its row. `chat`,
`messages`, `decisions` and `systemone` are the wire formats: pure functions, which `live` and `batches`
share. Only `http` touches the network.
"""
