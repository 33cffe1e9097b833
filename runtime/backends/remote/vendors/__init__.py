"""Every provider, and each model's quirks, as data. docs/providers.md says what each was checked against."""
