"""Holding today's JSON against what a release stored."""


def holds(new, old):
    """Whether a JSON value has all that the old one had. It may have further keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def without_nans(audit):
    """Any NaN stands for any NaN, so those results are left out."""
    for found in (found for node in audit["nodes"] for found in node["findings"]):
        results = found["first"]["results"]
        found["first"]["results"] = {key: one for key, one in results.items() if "nan" not in one}
    return audit
