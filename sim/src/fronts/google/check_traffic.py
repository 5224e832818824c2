"""Checks the traffic served at a URL against the discovery documents of google-api-python-client."""

import json
import re
import sys
from collections.abc import Iterator
from importlib.metadata import distribution
from typing import Any
from urllib.request import urlopen

Json = dict[str, Any]
TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "array": (list,),
    "object": (dict,),
}
QUERY_PATTERNS = {"integer": r"-?\d+", "boolean": "true|false"}


class Api:
    def __init__(self, name: str) -> None:
        path = f"googleapiclient/discovery_cache/documents/{name}.v1.json"
        self.document = json.loads(distribution("google-api-python-client").locate_file(path).read_text())
        self.methods = list(methods(self.document))

    def find(self, verb: str, path: str) -> Json | None:
        for method in self.methods:
            template = f"/{self.document['servicePath']}{method.get('flatPath', method['path'])}"
            if method["httpMethod"] == verb and template.count("/") == path.count("/"):
                pattern = re.sub(r"\{[^}]+\}", "[^/:]+", template)
                if re.fullmatch(pattern, path):
                    return method
        return None

    def check(self, call: Json) -> Iterator[str]:
        method = self.find(call["method"], call["path"])
        if method is None:
            yield "unknown method"
            return
        yield from self.check_query(method, call["query"])
        if "request" in method:
            # A merge patch removes a field with null.
            nullable = call["method"] == "PATCH"
            yield from self.check_value(method["request"], call["request"], "request", nullable)
        elif call["request"] is not None:
            yield "the method takes no body"
        if "reply" in call:
            yield from self.check_value(method["response"], call["reply"], "reply", False)

    def check_query(self, method: Json, query: list[list[str]]) -> Iterator[str]:
        declared = self.document["parameters"] | method.get("parameters", {})
        known = {name: schema for name, schema in declared.items() if schema["location"] == "query"}
        for name, schema in known.items():
            if schema.get("required") and all(name != given for given, _ in query):
                yield f"missing parameter {name}"
        for name, value in query:
            if name not in known:
                yield f"unknown parameter {name}"
            elif not re.fullmatch(QUERY_PATTERNS.get(known[name]["type"], "(?s).*"), value):
                yield f"parameter {name}: {value!r} is not of type {known[name]['type']}"
            elif value not in known[name].get("enum", [value]):
                yield f"parameter {name}: {value!r} is not in the enum"

    def check_value(self, schema: Json, value: Any, at: str, nullable: bool) -> Iterator[str]:
        if "$ref" in schema:
            schema = self.document["schemas"][schema["$ref"]]
        kind = schema["type"]
        if kind == "any" or (value is None and nullable):
            return
        if type(value) not in TYPES[kind]:
            yield f"{at}: {value!r} is not of type {kind}"
        elif value not in schema.get("enum", [value]):
            yield f"{at}: {value!r} is not in the enum"
        elif schema.get("format") in ("int64", "uint64") and not re.fullmatch(r"-?\d+", value):
            yield f"{at}: {value!r} is not a number"
        elif kind == "array":
            for item in value:
                yield from self.check_value(schema["items"], item, f"{at}[]", False)
        elif kind == "object":
            for name, field in value.items():
                declared = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
                if declared is None:
                    yield f"{at}.{name}: unknown field"
                else:
                    yield from self.check_value(declared, field, f"{at}.{name}", nullable)


def methods(resource: Json) -> Iterator[Json]:
    yield from resource.get("methods", {}).values()
    for child in resource.get("resources", {}).values():
        yield from methods(child)


def main(url: str) -> None:
    with urlopen(url) as response:
        calls = json.load(response)
    if not calls:
        sys.exit("there was no request to Google")
    compute, container = Api("compute"), Api("container")
    problems = {
        f"{call['method']} {call['path']}: {problem}"
        for call in calls
        for problem in (compute if call["path"].startswith("/compute/") else container).check(call)
    }
    if problems:
        sys.exit("\n".join(sorted(problems)))


if __name__ == "__main__":
    main(sys.argv[1])
