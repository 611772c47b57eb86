"""Reads a Seatbelt profile as strictly as macOS 13 is reported to. It shares no code with atl's generator.

Apple does not document SBPL, so this is a model of what other projects have reported. What a Mac is known to reject
raises Rejected. What the reports disagree about is accepted, and listed in Profile.doubts.

The stand-in for sandbox-exec loads this file at every launch, so it imports little.
"""

import os

LONGEST_STRING = 1023
# A rule's compiled patterns have to fit 16 bits. Their size is not known, so half of that is already a doubt.
LARGEST_RULE = 65535
PROTOCOLS = {"ip", "ip4", "ip6", "tcp", "tcp4", "tcp6", "udp", "udp4", "udp6"}
PUNCTUATION = set("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")


def read_names():
    sections = {}
    with open(os.path.join(os.path.dirname(__file__), "names"), "rb") as file:
        for line in file.read().decode().splitlines():
            if line.startswith("["):
                section = sections[line.strip("[]")] = {}
            elif line and not line.startswith("#"):
                section.update(word.partition("=")[::2] for word in line.split())
    return sections


NAMES = read_names()


class Rejected(Exception):
    """The profile would not compile."""


class Symbol(str):
    """A bare word, as against a string."""


class Filter:
    """`how` is all, any or not, over `parts`. Otherwise it compares the request's `subject` with `value`."""

    def __init__(self, how, subject=None, value=None, parts=()):
        self.how, self.subject, self.value, self.parts = how, subject, value, tuple(parts)
        self.index = None

    def leaves(self):
        if self.subject:
            yield self
        for part in self.parts:
            yield from part.leaves()

    def __repr__(self):
        return f"({self.how} " + (f"{self.subject} {self.value!r})" if self.subject else f"{list(self.parts)})")


class Rule:
    """A rule with no filter applies to everything."""

    def __init__(self, allows, operations, filters):
        self.allows, self.operations = allows, frozenset(operations)
        self.filter = Filter("any", parts=filters) if filters else None

    def __repr__(self):
        return f"({'allow' if self.allows else 'deny'} {' '.join(sorted(self.operations))} {self.filter or ''})"


class Profile:
    def __init__(self, rules, doubts=()):
        self.rules, self.doubts = list(rules), list(doubts)
        self.orders = {}  # Filled by verdict.allows().

    def leaves(self, subject):
        return [leaf for rule in self.rules if rule.filter for leaf in rule.filter.leaves() if leaf.subject == subject]


def checked_string(text):
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise Rejected(f"a string is not UTF-8: {text!r}") from None
    if size > LONGEST_STRING:
        raise Rejected(f"Error reading string: {size} bytes")
    if text and (min(text) < " " or "\x7f" in text):
        raise Rejected(f"a string holds a control character: {text!r}")
    return text


def read_string(text, at, raw):
    """The string that starts at `at`, and where the text goes on. A quote always ends a raw string."""
    pieces = []
    while True:
        end = text.find('"', at)
        if end < 0:
            raise Rejected("Error reading string: it does not end")
        escape = -1 if raw else text.find("\\", at, end)
        if escape < 0:
            return checked_string("".join(pieces) + text[at:end]), end + 1
        if text[escape + 1] not in '\\"':
            raise Rejected(f"unknown escape {text[escape:escape + 2]}")
        pieces += [text[at:escape], text[escape + 1]]
        at = escape + 2


def read_forms(text):
    """Nested lists of Symbol, str and int."""
    stack, at = [[]], 0
    while at < len(text):
        letter = text[at]
        if letter in " \t\n":
            at += 1
        elif letter == ";":
            at = text.find("\n", at) + 1 or len(text)
        elif letter == "(":
            stack.append([])
            at += 1
        elif letter == ")":
            if len(stack) == 1:
                raise Rejected("a parenthesis closes nothing")
            stack[-2].append(stack.pop())
            at += 1
        elif letter == '"' or text.startswith('#"', at):
            string, at = read_string(text, text.index('"', at) + 1, raw=letter == "#")
            stack[-1].append(string)
        else:
            start = at
            while at < len(text) and text[at] not in ' \t\n();"':
                at += 1
            word = text[start:at]
            stack[-1].append(int(word) if word.isascii() and word.isdigit() else Symbol(word))
    if len(stack) > 1:
        raise Rejected("a parenthesis is not closed")
    return stack[0]


def translate_regex(pattern):
    """The same expression for Python's `re`. Only what shipping profiles use is accepted."""
    out, at, depth, repeatable = [], 0, 0, False
    while at < len(pattern):
        letter = pattern[at]
        at += 1
        if letter == "\\":
            if pattern[at:at + 1] not in PUNCTUATION:
                raise Rejected(f"regex {pattern}: a backslash is only for punctuation")
            out.append("\\" + pattern[at])
            at += 1
        elif letter == "[":
            negated = pattern.startswith("^", at)
            end = pattern.find("]", at)
            members = pattern[at + negated:end]
            backwards = any(members[i] == "-" and members[i - 1] > members[i + 1] for i in range(1, len(members) - 1))
            if end < 0 or not members or backwards or not members.isascii() or "[" in members or "\\" in members:
                raise Rejected(f"regex {pattern}: only simple classes are supported")
            out.append("[" + "^" * negated + "".join("\\" * (m in "&~|^") + m for m in members) + "]")
            at = end + 1
        elif letter in "{}" or (letter in "*+?" and not repeatable):
            raise Rejected(f"regex {pattern}: unsupported use of {letter}")
        else:
            depth += (letter == "(") - (letter == ")")
            if depth < 0:
                break
            out.append(r"\Z" if letter == "$" else letter)
        repeatable = letter not in "^$(|*+?"
    if depth:
        raise Rejected(f"regex {pattern}: unbalanced parentheses")
    return "".join(out)


def head(form):
    return form[0] if isinstance(form, list) and form and isinstance(form[0], Symbol) else None


class Compiler:
    def __init__(self, parameters, newer):
        self.parameters = parameters
        self.operations = {**NAMES["operations"], **NAMES["aliases"], **(NAMES["newer_operations"] if newer else {})}
        self.filters = {**NAMES["filters"], **(NAMES["newer_filters"] if newer else {})}
        self.rules, self.doubts = [], []

    def value(self, form):
        """A string or a number, or False as for a parameter that is not set."""
        if isinstance(form, Symbol):
            raise Rejected(f"unbound variable: {form}")
        if not isinstance(form, list):
            return form
        if head(form) == "param" and len(form) == 2:
            name = self.string(form[1])
            return name in self.parameters and checked_string(self.parameters[name])
        if head(form) == "string-append":
            return "".join(self.string(part) for part in form[1:])
        if head(form) == "defined?" and len(form) == 2 and isinstance(form[1], Symbol) and form[1].startswith("'"):
            return any(form[1][1:] in known for known in (self.operations, self.filters, NAMES["symbols"]))
        raise Rejected(f"unbound variable or wrong arguments: {form}")

    def string(self, form):
        value = self.value(form)
        if not isinstance(value, str):
            raise Rejected(f"expected a string: {form}")
        return value

    def comparison(self, subject, how, form):
        if how == "symbol":
            if not isinstance(form, Symbol) or NAMES["symbols"].get(form) != subject:
                raise Rejected(f"unbound variable: {form}")
            return Filter("equal", subject, str(form))
        if how == "number":
            if type(self.value(form)) is not int:
                raise Rejected(f"expected a number: {form}")
            return Filter("equal", subject, form)
        text = self.string(form)
        # An empty prefix is how shipping profiles name every XPC service. For a path it would be a slip.
        if not text and (subject, how) != ("xpc", "prefix"):
            raise Rejected("empty pattern")
        if how == "subpath" and text != "/" and text.endswith("/"):
            raise Rejected(f"subpaths must not end with a slash: {text}")
        return Filter(how, subject, translate_regex(text) if how == "regex" else text)

    def address(self, side, protocol=None, *rest):
        if not isinstance(protocol, Symbol) or len(rest) > 1:
            raise Rejected(f"malformed {side} address")
        if protocol == "unix-socket":
            return Filter("all", parts=[Filter("equal", "unix", side), *map(self.filter, rest)])
        if protocol not in PROTOCOLS:
            raise Rejected(f"unbound variable: {protocol}")
        host, _, port = (self.string(rest[0]) if rest else "*:*").rpartition(":")
        if host not in ("*", "localhost"):
            raise Rejected(f"host must be * or localhost in network address: {rest[0]}")
        if port != "*" and not (port.isascii() and port.isdigit() and 0 < int(port) < 65536):
            raise Rejected(f"invalid port in network address: {rest[0]}")
        return Filter("address", side, (str(protocol), host, None if port == "*" else int(port)))

    def filter(self, form):
        name = head(form)
        if not name or len(form) < 2:
            raise Rejected(f"not a filter: {form}")
        if name in ("require-all", "require-any") or (name == "require-not" and len(form) == 2):
            return Filter(name[len("require-"):], parts=map(self.filter, form[1:]))
        if name in ("local", "remote"):
            return self.address(str(name), *form[1:])
        if name not in self.filters:
            raise Rejected(f"unbound variable or wrong arguments: {name}")
        choices = [self.comparison(*self.filters[name].split(","), argument) for argument in form[1:]]
        return choices[0] if len(choices) == 1 else Filter("any", parts=choices)

    def modifier(self, form, allows):
        names = [word for word in form[1:] if isinstance(word, Symbol)]
        if names == ["message"] and len(form) == 3:
            self.string(form[2])
        elif len(form) != 2 or names not in ([["report"]] if allows else [["no-log"], ["no-report"]]):
            raise Rejected(f"unsupported modifier: {form}")

    def rule(self, form):
        allows, operations, filters = form[0] == "allow", [], []
        for part in form[1:]:
            if head(part) == "with":
                self.modifier(part, allows)
            elif not isinstance(part, Symbol):
                filters.append(self.filter(part))
            elif part not in self.operations:
                raise Rejected(f"unbound variable: {part}")
            elif filters:
                raise Rejected(f"the operation {part} comes after a filter")
            else:
                operations.append(self.operations[part] or str(part))
        if not operations:
            raise Rejected("a rule names no operation")
        size = sum(len(str(leaf.value).encode()) + 4 for part in filters for leaf in part.leaves())
        if size > LARGEST_RULE:
            raise Rejected(f"pattern serialization length {size} exceeds maximum ({LARGEST_RULE})")
        if size > LARGEST_RULE // 2:
            self.doubts.append(f"a rule holds {size} bytes of patterns")
        if not allows and any(part.how == "not" for part in filters):
            self.doubts.append("require-not directly in a deny is reported to abort")
        self.rules.append(Rule(allows, operations, filters))

    def statement(self, form):
        if head(form) in ("allow", "deny"):
            self.rule(form)
        elif head(form) == "if" and len(form) in (3, 4):
            for branch in form[3:] if self.value(form[1]) is False else form[2:3]:
                self.statement(branch)
        else:
            raise Rejected(f"unbound variable or wrong arguments: {head(form) or form}")


def parse(text, parameters=None, newer=False):
    """`newer` takes a release that knows the names which macOS 13 may not."""
    if "\0" in text:
        raise Rejected("the profile holds a NUL")
    forms = read_forms(text)
    if forms[:1] != [["version", 1]] or not head(forms[0]):
        raise Rejected("no version specified")
    compiler = Compiler(parameters or {}, newer)
    for form in forms[1:]:
        compiler.statement(form)
    return Profile(compiler.rules, compiler.doubts)
