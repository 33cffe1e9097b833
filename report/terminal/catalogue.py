"""What `audit list` prints."""

from typing import Any

from .layout import columns, paragraph, stacked

_KINDS = {
    "local": "runs here",
    "hosted": "a vendor's API",
    "server": "your own server",
    "own": "your own system",
    "plugin": "a plugin",
}


def render(catalogue: dict[str, list[dict[str, Any]]]) -> str:
    specs = {f"{spec['name']} {spec['version'] or ''}": spec["title"] or "" for spec in catalogue["specs"]}
    modules = {module["name"]: module["description"].partition(". ")[0] for module in catalogue["stdlib"]}
    providers = [[row["name"], _KINDS[row["kind"]], *_needs(row)] for row in catalogue["providers"]]
    sections = [
        ["Specs: audit exec NAME", *_described(specs)],
        ["Standard library: use NAME", *_described(modules)],
        ["Providers: -m PROVIDER:MODEL", *columns(providers)],
    ]
    return stacked(sections)


def _described(texts: dict[str, str]) -> list[str]:
    width = max(map(len, texts))
    return [
        line for name in texts for line in paragraph(texts[name].rstrip(".") or "-", f"  {name:<{width}}  ")
    ]


def _needs(provider: dict[str, Any]) -> tuple[str, str]:
    if provider["extra"]:
        return f"extra `{provider['extra']}`", "installed" if provider["installed"] else "not installed"
    if not provider["key_variable"]:
        return provider["package"] or "", ""
    unset = "not set" if provider["kind"] == "hosted" else "not set (optional)"
    return provider["key_variable"], "set" if provider["key_set"] else unset
