"""Says whether a profile allows an operation, under one reading of what the reports about Seatbelt leave open.

A request is an operation's name and a dict of what filters look at: see the subjects in `names`. Its path is the one
that the kernel would see, with every link resolved.
"""

from sbpl import NAMES

FAMILIES = [name for name in NAMES["operations"] if name.endswith("*")]
LOOPBACK = {"127.0.0.1", "::1"}
ANYWHERE = {"0.0.0.0", "::"}
TARGETS = {
    "self": {"self", "same-sandbox", "pgrp"},
    "child": {"children", "same-sandbox", "pgrp"},
    "detached": {"same-sandbox", "others"},
    "outside": {"others"},
    # The process that started the job can be in the job's process group.
    "parent": {"pgrp"},
}

SWITCHES = (
    "last_match",  # The last matching rule wins. Otherwise the most specific operation is tried first.
    "paths_fold_case",
    "regexes_fold_case",
    "forms_are_equal",  # NFC and NFD are one name.
    "exclusion_spares_root",  # (require-not (subpath X)) does not exclude the creation of X itself.
    "link_is_open",  # `deny default` leaves file-link open.
    "clone_is_open",
    "mapping_is_open",  # Likewise file-map-executable and dynamic-code-generation.
)


class Reading:
    def __init__(self, *switches):
        assert set(switches) <= set(SWITCHES), switches
        self.switches = switches
        for name in SWITCHES:
            setattr(self, name, name in switches)
        self.left_open = {*NAMES["left_open"]}
        self.left_open |= {"file-link"} if self.link_is_open else set()
        self.left_open |= {"file-clone"} if self.clone_is_open else set()
        self.left_open |= {"file-map-executable", "dynamic-code-generation"} if self.mapping_is_open else set()

    def spell(self, path):
        if self.forms_are_equal and not path.isascii():
            import unicodedata
            path = unicodedata.normalize("NFD", path)
        return path.casefold() if self.paths_fold_case else path

    def __repr__(self):
        return "+".join(self.switches) or "specific_first"


def lineage(operation, known={}):
    """The operation and the families that enclose it, narrowest first."""
    if operation not in known:
        name = NAMES["aliases"].get(operation, operation)
        assert name in NAMES["operations"] or name in NAMES["newer_operations"], operation
        families = [family for family in FAMILIES if name.startswith(family[:-1] + "-")]
        known[operation] = [name, *sorted(families, key=len, reverse=True)]
    return known[operation]


def ancestors(path):
    """The folders above a path, nearest first."""
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        yield path


def address_matches(leaf, operation, request):
    protocol, host, port = leaf.value
    if "protocol_name" not in request or protocol[:3].rstrip("46") not in ("ip", request["protocol_name"]):
        return False
    # A socket that connects has no local address yet, so such a filter admits every destination.
    if leaf.subject == "local" and operation == "network-outbound":
        return True
    if leaf.subject not in request:
        return False
    address, number = request[leaf.subject]
    if protocol[-1] in "46" and (protocol[-1] == "6") != (":" in address):
        return False
    local = LOOPBACK | ANYWHERE if leaf.subject == "local" else LOOPBACK
    return (host == "*" or address in local) and port in (None, number)


def compares(leaf, operation, request, reading, excluding):
    if leaf.how == "address":
        return address_matches(leaf, operation, request)
    if leaf.subject not in request:
        return False
    seen, wanted = request[leaf.subject], leaf.value
    if leaf.subject == "target":
        return wanted in TARGETS[seen]
    if leaf.how == "regex":
        import re
        return bool(re.search(wanted, seen, re.I if reading.regexes_fold_case and leaf.subject == "path" else 0))
    if leaf.subject == "path":
        seen, wanted = reading.spell(seen), reading.spell(wanted)
    if leaf.how == "subpath":
        if seen == wanted:
            return not (excluding and reading.exclusion_spares_root and operation == "file-write-create")
        return seen.startswith(wanted.rstrip("/") + "/")
    if leaf.how == "ancestors":
        return seen in ancestors(wanted)
    return seen.startswith(wanted) if leaf.how == "prefix" else seen == wanted


def candidates(choice, request, reading):
    """The parts of an `any` that could match. With thousands of paths, trying each would take minutes."""
    if len(choice.parts) < 8:
        return choice.parts
    if choice.index is None:
        choice.index = {}
    spelling = reading.paths_fold_case, reading.forms_are_equal
    if spelling not in choice.index:
        index = choice.index[spelling] = {}
        for part in choice.parts:
            plain = part.subject == "path" and part.how in ("equal", "subpath") and part.value.startswith("/")
            index.setdefault(reading.spell(part.value) if plain else None, []).append(part)
    index = choice.index[spelling]
    path = reading.spell(request.get("path", "/"))
    return [part for key in (None, path, *ancestors(path)) for part in index.get(key, ())]


def matches(test, operation, request, reading, excluding=False):
    if test.subject:
        return compares(test, operation, request, reading, excluding)
    if test.how == "not":
        return not matches(test.parts[0], operation, request, reading, not excluding)
    needed = test.how == "all"
    for part in test.parts if needed else candidates(test, request, reading):
        if matches(part, operation, request, reading, excluding) != needed:
            return not needed
    return needed


def in_order(profile, names, last_match):
    """The rules that bear on an operation, the one that wins first."""
    latest_first = profile.rules[::-1]
    if last_match:
        return [rule for rule in latest_first if not rule.operations.isdisjoint(names)]
    return [rule for name in names for filtered in (True, False) for rule in latest_first
            if name in rule.operations and bool(rule.filter) == filtered]


def allows(profile, operation, request, reading):
    names = lineage(operation)
    # Other projects deny XPC services after `deny default`, so they are taken to be left open as well.
    key = operation, reading.last_match, reading.left_open.isdisjoint(names) and "xpc" not in request
    if key not in profile.orders:
        fallback = in_order(profile, ["default"], reading.last_match) if key[2] else []
        profile.orders[key] = in_order(profile, names, reading.last_match) + fallback
    for rule in profile.orders[key]:
        if not rule.filter or matches(rule.filter, operation, request, reading):
            return rule.allows
    # A profile that says nothing of the default is taken to allow, which is the reading that can leak.
    return True
