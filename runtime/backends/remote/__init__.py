"""Models behind an HTTP API.

`vendors` holds the providers as rows of data, and `model` settles a profile against its row. `chat`,
`responses`, `messages`, `generate_content`, `ollama`, `decisions` and `systemone` are the wire formats: pure
functions, which `live` and `batches` share. `endings`, `errors` and `signs` judge what comes back. Only
`http` and its `transport` touch the network.
"""
