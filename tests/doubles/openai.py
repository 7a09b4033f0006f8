"""What OpenAI's two APIs, and those that copy them, have in common."""

import re

from tests.doubles.double import Double, Refusal, subschemas

FAULTS = {
    "unknown": ("Unknown parameter: '{}'.", "unknown_parameter"),
    "missing": ("Missing required parameter: '{}'.", "missing_required_parameter"),
    "invalid": ("Invalid value for '{}'.", "invalid_value"),
}
MOST_TOOLS = 128


class OpenAI(Double):
    def admit(self, request, path):
        if not request.path.partition("?")[0].endswith(path):
            raise Refusal(f"Invalid URL (POST {request.path})", 404)
        if request.headers.get("authorization") != f"Bearer {self.key}":
            raise Refusal("Incorrect API key provided.", 401, code="invalid_api_key")

    def misshapen(self, fault):
        message, code = FAULTS[fault.kind]
        return Refusal(message.format(fault.indexed), param=fault.indexed, code=code)

    def error_body(self, refusal):
        kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
        code = "rate_limit_exceeded" if refusal.status == 429 else None
        return {"error": {"message": refusal.message, "type": kind, "param": None, "code": code} | refusal.details}


def check_name(name, path):
    if not re.fullmatch("[a-zA-Z0-9_-]+", name):
        raise Refusal(f"Invalid '{path}': string does not match pattern '^[a-zA-Z0-9_-]+$'.", code="invalid_value")


def check_length(text, most, path):
    if len(text) > most:
        raise Refusal(
            f"Invalid '{path}': string too long. Expected a string with maximum length {most}, but got a string "
            f"with length {len(text)} instead.",
            code="string_above_max_length",
        )


def check_function(function, path):
    check_name(function["name"], f"{path}.name")
    check_length(function["name"], 64, f"{path}.name")
    schema = function.get("parameters") or {"type": "object"}

    def refuse(why):
        raise Refusal(f"Invalid schema for function '{function['name']}': {why}", code="invalid_function_parameters")

    if schema.get("type") != "object" or schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}:
        refuse("schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.")
    for each in subschemas(schema):
        if each.get("type") == "array" and "items" not in each:
            refuse("array schema missing items.")
        if function.get("strict") and each.get("type") == "object":
            if each.get("additionalProperties") is not False:
                refuse("'additionalProperties' is required to be supplied and to be false.")
            if {*each.get("properties", {})} != {*each.get("required", [])}:
                refuse("'required' is required to be supplied and to be an array including every key in properties.")
