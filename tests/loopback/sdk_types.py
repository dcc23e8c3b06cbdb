"""Checks a JSON value against an official SDK's request types, unknown fields included."""

import collections.abc
import types
import typing
from functools import cache

import typing_extensions

_WRAPPERS = (typing.Annotated, typing_extensions.Required, typing_extensions.NotRequired)
UNKNOWN = "Extra inputs are not permitted"


def openai_problem(body: dict) -> tuple[str, str] | None:
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    return problem(body, CompletionCreateParamsNonStreaming)


def anthropic_problem(body: dict) -> tuple[str, str] | None:
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    return problem(body, MessageCreateParamsNonStreaming)


def mistral_problem(body: dict) -> tuple[str, str] | None:
    from mistralai.client.models import ChatCompletionRequest
    from pydantic import ValidationError

    try:
        ChatCompletionRequest.model_validate(body, extra="forbid")
    except ValidationError as error:
        first = error.errors()[0]
        return ".".join(map(str, first["loc"])), first["msg"]
    return None


@cache
def _fields(shape) -> dict:
    return typing_extensions.get_type_hints(shape, include_extras=True)


def problem(value, shape, path: str = "") -> tuple[str, str] | None:
    """The dotted path of the first part of `value` that does not fit `shape`, and what is wrong with it."""
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if origin in _WRAPPERS:
        return problem(value, arguments[0], path)
    if origin in (typing.Union, types.UnionType):
        problems = [problem(value, option, path) for option in arguments]
        return max(problems, key=lambda found: (found[1] == UNKNOWN, len(found[0]))) if all(problems) else None
    if typing_extensions.is_typeddict(shape):
        return _object_problem(value, shape, path) if isinstance(value, dict) else (path, "Input should be an object")
    if origin in (dict, collections.abc.Mapping) and isinstance(value, dict):
        return _first(problem(item, arguments[1], f"{path}.{name}") for name, item in value.items())
    if origin is typing.Literal:
        fits = value in arguments
    elif origin is not None:  # every other generic in these types is a kind of list
        if isinstance(value, list) and origin not in (dict, collections.abc.Mapping):
            return _first(problem(item, arguments[0], f"{path}.{index}") for index, item in enumerate(value))
        fits = False
    else:
        fits = shape in (object, typing.Any) or type(value) is shape or (shape is float and type(value) is int)
    return None if fits else (path, f"Invalid value {value!r:.60}")


def _object_problem(value: dict, shape, path: str) -> tuple[str, str] | None:
    fields, prefix = _fields(shape), path + "." if path else ""
    for name, field in fields.items():
        if typing.get_origin(field) is typing_extensions.Required and name not in value:
            return prefix + name, "Field required"
    return _first(
        problem(item, fields[name], prefix + name) if name in fields else (prefix + name, UNKNOWN)
        for name, item in value.items()
    )


def _first(problems):
    return next(filter(None, problems), None)
