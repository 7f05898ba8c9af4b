"""Checks of requests against the platforms' published API descriptions.

The descriptions are optional and live beside the repository. Without them every check passes.
"""

import json
from functools import cache
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from tests.servers.base import File

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "specs"
DISCORD = "discord/openapi.json"
TELEGRAM = "telegram/api.json"
TELEGRAM_SCALARS = {
    "String": (str,),
    "Integer": (int,),
    "Float": (int, float),
    "Boolean": (bool,),
    "InputFile": (File,),
}


@cache
def load(name):
    path = FOLDER / name
    return json.loads(path.read_bytes()) if path.exists() else None


def discord_violation(method, path, body):
    """Say how a request body departs from Discord's OpenAPI description, if it does."""
    validator = _discord_validator(method.lower(), path)
    error = validator and best_match(validator.iter_errors(_stringify_ids(body)))
    return f"{error.json_path}: {error.message:.300}" if error else None


def telegram_violation(method, params):
    """Say how a call's parameters depart from the Bot API's description, if they do."""
    spec = load(TELEGRAM)
    return spec and _check_fields(params, spec["methods"][method], method)


@cache
def _discord_validator(method, path):
    spec = load(DISCORD)
    body = spec and spec["paths"][path][method].get("requestBody")
    if not body:
        return None
    schema = body["content"]["application/json"]["schema"]
    return Draft202012Validator({**schema, "components": spec["components"]})


def _stringify_ids(value, key=""):
    """Discord takes snowflakes as numbers too, though its description allows only strings."""
    if isinstance(value, dict):
        # A component's `id` is a real integer.
        return {k: v if k == "components" else _stringify_ids(v, k) for k, v in value.items()}
    if isinstance(value, list):
        return [_stringify_ids(item, key) for item in value]
    is_id = key in ("id", "users", "roles") or key.endswith("_id")
    return str(value) if is_id and type(value) is int else value


def _check_fields(value, description, where):
    fields = {field["name"]: field for field in description.get("fields", [])}
    if unknown := value.keys() - fields.keys():
        return f"{where} has no field {sorted(unknown)}"
    for name, field in fields.items():
        if name in value:
            if problem := _check_any(value[name], field["types"], f"{where}.{name}"):
                return problem
        elif field["required"]:
            return f"{where}.{name} is required"
    return None


def _check_any(value, types, where):
    problems = [_check(value, name, where) for name in types]
    return problems[0] if all(problems) else None


def _check(value, name, where):
    mismatch = f"{where} is not {name}"
    if name in TELEGRAM_SCALARS:
        return None if type(value) in TELEGRAM_SCALARS[name] else mismatch
    if name.startswith("Array of "):
        if not isinstance(value, list):
            return mismatch
        problems = (_check(item, name.removeprefix("Array of "), f"{where}[]") for item in value)
        return next(filter(None, problems), None)
    description = load(TELEGRAM)["types"][name]
    if "subtypes" in description:
        return _check_any(value, description["subtypes"], where)
    return _check_fields(value, description, where) if isinstance(value, dict) else mismatch
