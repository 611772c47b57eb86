"""Takes denials out of a profile, one at a time, and finds those whose loss matters but which the table misses."""

import itertools
from collections import namedtuple

import sbpl
import verdict

NOTHING = sbpl.Filter("any")
OPERATIONS = [name for name in [*sbpl.NAMES["operations"], *sbpl.NAMES["newer_operations"]]
              if name != "default" and not name.endswith("*")] + ["process-exec"]
# The operations whose requests have a subject. The other subjects are tried with every operation.
ASKED_BY = {"path": ("file-", "process-exec", "network-"), "service": ("mach-lookup",), "sysctl": ("sysctl-",),
            "ioctl": ("file-ioctl",), "fcntl": ("system-fcntl",), "ipc": ("ipc-",), "local": ("network-",),
            "remote": ("network-",), "xpc": ("mach-lookup",),
            "target": ("signal", "process-info", "mach-priv-task", "mach-task")}

# Only a request within `filters` and `operations` can get another verdict. None stands for all.
Mutant = namedtuple("Mutant", "what before after filters operations", defaults=[None])


def rebuilt(test, dropped):
    if test in dropped:
        return NOTHING
    parts = tuple(rebuilt(part, dropped) for part in test.parts)
    return test if parts == test.parts else sbpl.Filter(test.how, parts=parts)


def without(profile, filters):
    """The profile in which these filters match nothing, so that they neither deny nor cut out."""
    rules, dropped = [], set(filters)
    for rule in profile.rules:
        test = rule.filter and rebuilt(rule.filter, dropped)
        rules.append(rule if test is rule.filter else sbpl.Rule(rule.allows, rule.operations, test.parts))
    return sbpl.Profile(rules)


def choices(test):
    return [leaf for part in test.parts for leaf in choices(part)] if test.how == "any" else [test]


def cut_outs(test):
    if test.how == "not":
        return choices(test.parts[0])
    return [found for part in test.parts for found in cut_outs(part)]


def mutants(profile):
    denied = [test for rule in profile.rules if rule.filter and not rule.allows for test in choices(rule.filter)]
    cut = [test for rule in profile.rules if rule.filter and rule.allows for test in cut_outs(rule.filter)]
    for test in denied + cut:
        yield Mutant(f"without {test}", profile, without(profile, [test]), [test])

    # A path is mostly closed twice, and then neither half matters alone.
    by_name = {}
    for test in denied + cut:
        by_name.setdefault(next(test.leaves()).value, []).append(test)
    for name, tests in by_name.items():
        if len(tests) > 1:
            yield Mutant(f"without all that closes {name}", profile, without(profile, tests), tests)

    denied_names = {next(test.leaves()).value for test in denied}
    closed_once = without(profile, [test for test in cut if next(test.leaves()).value in denied_names])
    for base, note in (profile, ""), (closed_once, ", and without the cut-outs"):
        for number, rule in enumerate(base.rules):
            if rule.allows:
                continue
            for gone in {rule.operations, *(frozenset([name]) for name in rule.operations)}:
                rest = sbpl.Rule(False, rule.operations - gone, rule.filter.parts if rule.filter else ())
                rules = [*base.rules[:number], rest, *base.rules[number + 1:]]
                yield Mutant(f"without {' '.join(sorted(gone))} in denial {number}{note}", base,
                             sbpl.Profile(rules), rule.filter and [rule.filter], None if "default" in gone else gone)


def examples(leaf):
    """Requests that a filter is about."""
    if leaf.how == "address":
        protocol, _, port = leaf.value
        return [{"protocol_name": "udp" if "udp" in protocol else "tcp", leaf.subject: ("127.0.0.1", port or 1)}]
    if leaf.subject == "target":
        return [{"target": target} for target in verdict.TARGETS]
    if leaf.how == "regex":
        return [{leaf.subject: leaf.value.strip("^").replace(r"\Z", "").replace("\\", "")}]
    tails = {"subpath": ["", "/probe"], "prefix": ["", "probe"]}.get(leaf.how)
    return [{leaf.subject: value} for value in ([leaf.value + tail for tail in tails] if tails else [leaf.value])]


def probes(profile, filters=None):
    """Requests made from the names in the given filters, or in the whole profile."""
    every = [leaf for rule in profile.rules if rule.filter for leaf in rule.filter.leaves()]
    leaves = [leaf for test in filters for leaf in test.leaves()] if filters else every
    yield from ((operation, {}) for operation in OPERATIONS)
    for leaf in {(leaf.subject, leaf.how, leaf.value): leaf for leaf in leaves}.values():
        operations = [name for name in OPERATIONS if name.startswith(ASKED_BY.get(leaf.subject, ""))]
        places = [{}]
        if leaf.subject == "ioctl":
            places = [{"path": each.value} for each in every if each.subject == "path"]
        for operation, request, place in itertools.product(operations, examples(leaf), places):
            if leaf.subject == "path" and operation.startswith("network-"):
                place = {"unix": "remote" if operation == "network-outbound" else "local"}
            yield operation, {**request, **place}


def matters(mutant, operation, request, reading):
    def allows(profile, operation):
        return verdict.allows(profile, operation, request, reading)

    if mutant.operations and mutant.operations.isdisjoint(verdict.lineage(operation)):
        return False
    if not allows(mutant.after, operation) or allows(mutant.before, operation):
        return False
    # These are asked about a file that is open, so they change nothing for one that cannot be opened.
    return (operation not in ("file-map-executable", "file-ioctl")
            or allows(mutant.after, "file-read-data") or allows(mutant.after, "file-write-data"))


def survey(profile, attempts, readings):
    """The mutants that an attempt catches, and for each that matters and is not caught, a request that shows it."""
    by_path = {}
    for attempt in attempts:
        for operation, request in itertools.chain(*attempt.needs if not attempt.allowed else ()):
            there = by_path.setdefault(request.get("path", ""), {})
            there.setdefault(attempt, set()).update(verdict.lineage(operation))
    caught, missed = [], {}
    for mutant in mutants(profile):
        leaves = [leaf for test in mutant.filters or () for leaf in test.leaves()]
        stems = tuple(leaf.value if leaf.subject == "path" and leaf.how != "regex" else "" for leaf in leaves) or ""
        near = (attempt for path, there in by_path.items() if path.startswith(stems) for attempt, asked in there.items()
                if not mutant.operations or not mutant.operations.isdisjoint(asked))
        if any(attempt.works(mutant.after, reading) and not attempt.works(mutant.before, reading)
               for attempt in near for reading in readings):
            caught.append(mutant.what)
            continue
        for probe in probes(profile, mutant.filters):
            if any(matters(mutant, *probe, reading) for reading in readings):
                missed[mutant.what] = probe
                break
    return caught, missed
