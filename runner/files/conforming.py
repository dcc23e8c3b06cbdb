"""Bring loosely typed data to a msgspec type. Values are converted from the inside out, so a fault has its place."""

import os
import re
from collections.abc import Mapping, Sized
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from runner.files.json_text import scalar_fault
from runner.files.limits import MAX_NESTING
from runner.files.messages import folded, quoted, suggestion

FieldPath = tuple[str | int, ...]  # keys as the user spelt them, and positions in lists

TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels."
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
}


class FieldError(Exception):
    def __init__(self, field: FieldPath, cause: str) -> None:
        self.field = field
        self.cause = cause


def conform(value: Any, annotation: Any, field: FieldPath = ()) -> Any:
    """`value` as its annotation asks, whatever the letter case of its field names and codes."""
    if isinstance(value, Mapping | list | tuple) and len(field) >= MAX_NESTING:
        raise FieldError(field, TOO_DEEP)
    choices = _choices(annotation)
    if isinstance(value, Mapping):
        struct = next((choice for choice in choices if isinstance(choice, msgspec.StructMeta)), None)
        value = _struct_fields(value, struct, field) if struct else _dict_entries(value, choices, field)
    elif isinstance(value, list | tuple):
        _check_length(value, annotation, field)
        inner = next((get_args(choice)[0] for choice in choices if get_origin(choice) in (list, tuple)), Any)
        value = [conform(entry, inner, (*field, index)) for index, entry in enumerate(value)]
    else:
        value = _scalar(value, choices, field)
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        cause = str(error) if error.__cause__ else _in_plain_words(str(error))  # a struct's own check has a cause
        raise FieldError(field, cause) from None


def _check_length(entries: Sized, annotation: Any, field: FieldPath) -> None:
    """Before the entries are looked at, which would take long."""
    for constraint in get_args(annotation)[1:] if get_origin(annotation) is Annotated else ():
        if constraint.max_length is not None and len(entries) > constraint.max_length:
            raise FieldError(field, f"the limit is {constraint.max_length:,} entries, and there are {len(entries):,}.")


def _choices(annotation: Any) -> list[Any]:
    """The members of a union, without their constraints."""
    if get_origin(annotation) is Annotated:
        return _choices(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [choice for member in get_args(annotation) for choice in _choices(member)]
    return [annotation]


def _scalar(value: Any, choices: list[Any], field: FieldPath) -> Any:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif getattr(value, "shape", None) == ():  # a NumPy scalar
        value = value.item()
    if isinstance(value, float) and value.is_integer() and int in choices and float not in choices:
        value = int(value)
    if cause := scalar_fault(value):
        raise FieldError(field, cause)
    codes = {folded(code): code for choice in choices if get_origin(choice) is Literal for code in get_args(choice)}
    if codes and isinstance(value, str) and str not in choices:
        if folded(value) not in codes:
            raise FieldError(field, f"{quoted(value)} is not a valid value. {suggestion(value, codes.values())}")
        return codes[folded(value)]
    return value


@cache
def _members(struct: Any) -> tuple[dict[str, msgspec.structs.FieldInfo], dict[str, str]]:
    """By name, and their names by folded spelling."""
    members = {member.encode_name: member for member in msgspec.structs.fields(struct)}
    return members, {folded(name): name for name in members}


def _struct_fields(value: Mapping[Any, Any], struct: Any, field: FieldPath) -> dict[str, Any]:
    members, names = _members(struct)
    found: dict[str, Any] = {}
    for key, entry in value.items():
        here, name = (*field, str(key)), names.get(folded(str(key)))
        if here == ("$schema",):  # for editors
            continue
        if name is None:
            raise FieldError(here, f"unknown field {quoted(key)}. {suggestion(str(key), members)}")
        if name in found:
            raise FieldError(here, f"duplicate key: {name!r} is given twice, in different spellings.")
        found[name] = conform(entry, members[name].type, here)
    if missing := [name for name, member in members.items() if member.required and name not in found]:
        raise FieldError(field, f"missing field{'s' * (len(missing) > 1)} {', '.join(map(repr, missing))}.")
    return found


def _dict_entries(value: Mapping[Any, Any], choices: list[Any], field: FieldPath) -> dict[Any, Any]:
    keys, entries = next((get_args(choice) for choice in choices if get_origin(choice) is dict), (Any, Any))
    return {
        conform(key, keys, (*field, str(key))): conform(entry, entries, (*field, str(key)))
        for key, entry in value.items()
    }


def _in_plain_words(message: str) -> str:
    words = re.sub(r"\w+", lambda word: _TYPE_WORDS.get(word[0], word[0]), message)
    return f"{words[0].lower()}{words[1:]}.".replace("`", "").replace(" | ", " or ")
