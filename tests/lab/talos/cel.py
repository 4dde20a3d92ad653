"""The part of CEL that selectors of disks and links use. Python's parser reads it, after a few swaps."""

import ast
import operator
import re

from labkit import LabError


class Unsigned(int):
    """CEL does not mix these with signed numbers."""


def glob(pattern, text):
    """Only `*` is special, and case matters."""
    return bool(re.fullmatch(".*".join(map(re.escape, str(pattern).split("*"))), text))


def record(strings, unsigned, **others):
    return dict.fromkeys(strings.split(), "") | dict.fromkeys(unsigned.split(), Unsigned()) | others


DISK = record(
    "dev_path pretty_size model serial modalias wwid uuid bus_path sub_system transport firmware_version",
    "size io_size sector_size",
    **dict(readonly=False, cdrom=False, rotational=False, symlinks=[], secondary_disks=[]),
)
LINK = record(
    "kind slave_kind alias bus_path pciid driver driver_version firmware_version product_id vendor_id "
    "product vendor queue_disc",
    "index link_index master_index mtu flags",
    **dict(hardware_addr=b"", permanent_addr=b"", broadcast_addr=b"", alt_names=[], link_state=False),
    **dict(type=0, operational_state=0, speed_megabits=0, port=0, duplex=0),
)
UNITS = {f"{prefix}B": Unsigned(1000**power) for power, prefix in enumerate("kMGTPE", 1)}
UNITS |= {f"{prefix}iB": Unsigned(1024**power) for power, prefix in enumerate("KMGTPE", 1)}
FUNCTIONS = {
    "glob": glob,
    "mac": lambda address: address.hex(":"),
    "uint": Unsigned,
    "size": len,
    "startsWith": str.startswith,
    "endsWith": str.endswith,
    "contains": str.__contains__,
    "matches": lambda text, pattern: bool(re.search(pattern, text)),
}
OPERATORS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}
TOKENS = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|!=)|\b(\d+)[uU]\b|&&|\|\||!""")
SWAPS = {"&&": " and ", "||": " or ", "!": "~"}  # Python's `not` binds too loosely


def combine(operation, left, right):
    if isinstance(operation, ast.In):
        return left in right
    if type(left) is not type(right):
        raise TypeError(f"found no matching overload for {left!r} and {right!r}")
    result = OPERATORS[type(operation)](left, right)
    return result if isinstance(result, bool) else type(left)(result)


def evaluate(node, names):
    """Evaluates every operand, so that a mistake shows whatever the values are."""

    def each(nodes):
        return [evaluate(it, names) for it in nodes]

    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return names[name]
        case ast.Attribute(owner, field):
            return evaluate(owner, names)[field]
        case ast.List(items):
            return each(items)
        case ast.UnaryOp(ast.Invert(), operand):
            return not evaluate(operand, names)
        case ast.BoolOp(operation, operands):
            return (all if isinstance(operation, ast.And) else any)(each(operands))
        case ast.BinOp(left, operation, right) | ast.Compare(left, [operation], [right]):
            return combine(operation, *each([left, right]))
        case ast.Call(ast.Attribute(items, "exists"), [ast.Name(name), test]):
            return any(evaluate(test, names | {name: it}) for it in evaluate(items, names))
        case ast.Call(ast.Attribute(receiver, name), arguments):
            return FUNCTIONS[name](*each([receiver, *arguments]))
        case ast.Call(ast.Name(name), arguments):
            return FUNCTIONS[name](*each(arguments))
    raise SyntaxError(f"the lab does not know {ast.unparse(node)}")


def holds(expression, **names):
    text = TOKENS.sub(lambda it: it[1] or SWAPS.get(it[0]) or f"uint({it[2]})", str(expression))
    try:
        result = evaluate(ast.parse(f"({text})", mode="eval").body, names | {"true": True, "false": False})
    except KeyError as error:
        raise LabError(f"undeclared reference to {error} in {expression}") from error
    except (SyntaxError, TypeError, AttributeError, re.error) as error:
        raise LabError(f"{error} in {expression}") from error
    if not isinstance(result, bool):
        raise LabError(f"expression output type is not bool in {expression}")
    return result


def filled(blank, values):
    return blank | {key: type(blank[key])(it) for key, it in values.items()}


def selects_disk(expression, disk, system_disk=False):
    return holds(expression, disk=filled(DISK, disk), system_disk=system_disk, **UNITS)


def selects_link(expression, link):
    return holds(expression, link=filled(LINK, link))
