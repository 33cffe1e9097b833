"""From a Profile to the Backend that serves it, importing only what that backend needs."""

from dataclasses import replace

from ...base.digests import digest
from ...base.errors import AuditError, UsageError
from ...base.exiting import keep_destructors
from .backend import Backend
from .functions import FunctionBackend, FunctionModel
from .plugins import package_of, plugins
from .profiles import BUILT_IN, LOCAL_PROVIDERS, Profile

_IDENTIFYING = {"provider", "model", "base_url", "settings", "effort"}


def connect(profile: Profile) -> Backend:
    """Needs no key, network or weights: those wait for `Backend.start`."""
    profile.check_fields()
    backend = _backend(profile)
    if profile.headers:
        # A header can choose a tenant or a version. What the environment holds stays out, as a key does.
        headers = digest({name.lower(): value for name, value in profile.headers.items()})
        backend.target = replace(backend.target, identity=backend.target.identity | {"headers": headers})
    return backend


def _backend(profile: Profile) -> Backend:
    if profile.provider not in BUILT_IN or profile.provider in (*LOCAL_PROVIDERS, "python"):
        keep_destructors()
    if profile.provider not in BUILT_IN:
        return _plugged_in(profile)
    if profile.provider in LOCAL_PROVIDERS:
        from . import local

        return local.connect(profile)
    if profile.provider == "python":
        from .own import file

        return file.connect(profile)
    if profile.provider == "http":
        from .own.service import ServiceBackend

        return ServiceBackend(profile)
    if profile.batch:
        from .remote.batches import BatchBackend

        return BatchBackend(profile)
    if profile.provider == "llamacpp":
        from .remote.llamacpp import LlamaCppBackend

        return LlamaCppBackend(profile)
    from .remote.live import LiveBackend

    return LiveBackend(profile)


def _plugged_in(profile: Profile) -> Backend:
    point, *rivals = plugins()[profile.provider]
    package = package_of(point)
    if rivals:
        message = f"{package} and {package_of(rivals[0])} both add the provider `{profile.provider}`"
        raise UsageError(message, "Uninstall one.")
    try:
        backend = point.load()(profile)
    except AuditError:
        raise
    except Exception as error:
        message = f"{package} could not make {profile.name}: {type(error).__name__}: {error}"
        raise UsageError(message, "The fault lies in that package, or in the profile's settings.") from error
    if isinstance(backend, FunctionModel):
        backend = FunctionBackend(backend, profile.read, concurrency=profile.concurrency)
    if not isinstance(backend, Backend):
        raise UsageError(f"{package} gave a {type(backend).__name__} for {profile.name}, not a Backend")
    # Here, so that no package can forget them, and serve one model's replies for another's.
    named = profile.model_dump(mode="json", include=_IDENTIFYING, exclude_defaults=True)
    overrides = profile.model_dump(include={"read", "repeats", "samples"}, exclude_none=True)
    identity = backend.target.identity | {"profile": named, "package": package}
    backend.target = replace(backend.target, name=profile.name, identity=identity, **overrides)
    return backend
