"""The types that describe an audit, its plan and its requests."""
