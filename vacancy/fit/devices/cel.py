"""Device selectors, run by Google's CEL library with Kubernetes' quantity and version functions.

The library has no opaque types, so a quantity or a version travels as bytes, whose equality is theirs.
"""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

from vacancy.cluster.devices import Device
from vacancy.cluster.quantity import exact
from vacancy.fit.devices.expressions import NO_OVERLOAD, version_misuse

_SEMVER = re.compile(r"(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(?:-([\w.-]+))?(?:\+[\w.-]+)?", re.ASCII)
_DOMAIN_TEST = re.compile(r"\bin\s+device\.(?:attributes|capacity)\b(?!\s*[.\[])")
_MISSING_KEY = re.compile(r'Key not found in map : "(.*)"$')


def evaluate(expression: str, driver: str, device: Device) -> bool | str | None:
    """Whether the device matches, or the scheduler's words for the error. None if this cannot tell."""
    try:
        return _run(_compiled(expression), _variable(expression, driver, device))
    except (RuntimeError, ValueError):  # a function that only Kubernetes has, or one of the library's limits
        return None


def _run(program: cel.Expression, variable: dict[str, Any]) -> bool | str | None:
    result = program.eval(data={"device": variable})
    value = result.value()
    if result.type() != cel.Type.ERROR:
        return value if isinstance(value, bool) else None
    if not (missing := _MISSING_KEY.search(value)):
        return NO_OVERLOAD if "No matching overloads" in value or NO_OVERLOAD in value else None
    key, domains = missing[1], (variable["attributes"], variable["capacity"])
    # In Kubernetes a domain that the device lacks is an empty map. Only a name that it lacks is an error.
    if any(key not in each for each in domains) and len(variable["attributes"]) < 100:
        for each in domains:
            each.setdefault(key, {})
        return _run(program, variable)
    return str(variable["misused"].get(key, f"no such key: {key}"))


def _variable(expression: str, driver: str, device: Device) -> dict[str, Any]:
    attributes: dict[str, dict[str, object]] = {}
    capacity: dict[str, dict[str, object]] = {}
    misused = {}
    for qualified, attribute in device.attributes.items():
        domain, _, name = qualified.rpartition("/")
        values = attributes.setdefault(domain or driver, {})
        if attribute.value is None:
            raise ValueError("an attribute of a type that is not read")
        if attribute.version is None:
            values[name] = attribute.value
        elif error := version_misuse(expression, name):
            # Kubernetes fails where the library would answer "unequal". Left out, it fails at the same place.
            misused[name] = error
        else:
            values[name] = _semver(attribute.version)
    for qualified, amount in device.capacity.items():
        domain, _, name = qualified.rpartition("/")
        capacity.setdefault(domain or driver, {})[name] = _quantity(exact(amount.value))
    return {
        "driver": driver,
        "allowMultipleAllocations": device.allow_multiple_allocations,
        "attributes": attributes,
        "capacity": capacity,
        "attributesDomains": list(attributes),
        "capacityDomains": list(capacity),
        "misused": misused,
    }


def _quantity(value: Fraction) -> bytes:
    return f"q{value}".encode()


def _amount(value: bytes | int) -> Fraction:
    if isinstance(value, int):
        return Fraction(value)
    if not value.startswith(b"q"):
        raise ValueError(NO_OVERLOAD)
    numerator, _, denominator = value[1:].partition(b"/")
    return Fraction(int(numerator), int(denominator or 1))


def _semver(text: str, normalize: bool = False) -> bytes:
    if normalize:
        parts = text.removeprefix("v").split(".", 2)
        text = ".".join([*(re.sub(r"^0+(?=\d)", "", part) for part in parts), "0", "0"][:3])
    if not _SEMVER.fullmatch(text):
        raise ValueError(f"{text} is not a semantic version")
    return f"v{text.partition('+')[0]}".encode()


def _precedence(value: bytes) -> tuple[Any, ...]:
    if not (parts := _SEMVER.fullmatch(value.decode(), 1)) or not value.startswith(b"v"):
        raise ValueError(NO_OVERLOAD)
    labels = [(0, int(each)) if each.isdigit() else (1, each) for each in (parts[4] or "").split(".")]
    return int(parts[1]), int(parts[2]), int(parts[3]), parts[4] is None, labels


def _compare(one: bytes, other: bytes) -> int:
    key: Callable[[bytes], Any] = _amount if one.startswith(b"q") else _precedence
    left, right = key(one), key(other)
    return int(left > right) - int(left < right)


def _integer(value: bytes) -> int:
    if (amount := _amount(value)).denominator != 1:
        raise ValueError("not an integer")
    return int(amount)


def _accepts(parse: Callable[..., object]) -> Callable[..., bool]:
    def accepts(*arguments: object) -> bool:
        try:
            parse(*arguments)
        except ValueError:
            return False
        return True

    return accepts


def _functions() -> list[cel.FunctionDecl]:
    value, text, whole, truth = cel.Type.BYTES, cel.Type.STRING, cel.Type.INT, cel.Type.BOOL
    one, two, operands = [[value]], [[value, value]], [[value, value], [value, whole]]
    table: dict[str, tuple[cel.Type, list[list[cel.Type]], Callable[..., object]]] = {
        "quantity": (value, [[text]], lambda a: _quantity(exact(a))),
        "isQuantity": (truth, [[text]], _accepts(exact)),
        "semver": (value, [[text], [text, truth]], _semver),
        "isSemver": (truth, [[text], [text, truth]], _accepts(_semver)),
        "compareTo": (whole, two, _compare),
        "isGreaterThan": (truth, two, lambda a, b: _compare(a, b) > 0),
        "isLessThan": (truth, two, lambda a, b: _compare(a, b) < 0),
        "add": (value, operands, lambda a, b: _quantity(_amount(a) + _amount(b))),
        "sub": (value, operands, lambda a, b: _quantity(_amount(a) - _amount(b))),
        "isInteger": (truth, one, _accepts(_integer)),
        "asInteger": (whole, one, _integer),
        "asApproximateFloat": (cel.Type.DOUBLE, one, lambda a: float(_amount(a))),
        "major": (whole, one, lambda a: _precedence(a)[0]),
        "minor": (whole, one, lambda a: _precedence(a)[1]),
        "patch": (whole, one, lambda a: _precedence(a)[2]),
    }
    return [
        cel.FunctionDecl(
            name,
            [
                cel.Overload(f"{name}_{index}", result, types, is_member=types[0] == value, impl=function)
                for index, types in enumerate(signatures)
            ],
        )
        for name, (result, signatures, function) in table.items()
    ]


@cache
def _environment() -> cel.Env:
    return cel.NewEnv(
        variables={"device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)},
        extensions=[ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()],
        functions=_functions(),
    )


@lru_cache(maxsize=256)
def _compiled(expression: str) -> cel.Expression:
    # `_run` adds empty maps for absent domains, which a test for a domain must not see.
    return _environment().compile(_DOMAIN_TEST.sub(r"\g<0>Domains", expression))
