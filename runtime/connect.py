"""From a Profile to the Backend that serves it, importing only what that backend needs."""

from .backend import Backend
from .profiles import LOCAL_PROVIDERS, Profile


def connect(profile: Profile) -> Backend:
    """Needs no key, network or weights: those wait for `Backend.start`."""
    if profile.provider in LOCAL_PROVIDERS:
        from . import local

        return local.connect(profile)
    if profile.batch:
        from .remote.batches import BatchBackend

        return BatchBackend(profile)
    if profile.provider == "llamacpp":
        from .remote.llamacpp import LlamaCppBackend

        return LlamaCppBackend(profile)
    from .remote.live import LiveBackend

    return LiveBackend(profile)
