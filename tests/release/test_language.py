"""The contract's language: every key in `reread schema`, with its types, bounds and default."""

import json
import re
from decimal import Decimal
from pathlib import Path

import jsonschema
import msgspec
import pytest
from release import pins, story

from reread.contract.parse import parse_contract
from reread.sources.registry import BUILT_IN

EVERY_SOURCE = "sources.*"
TABLE = "sources.*.tables.*"
BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "maxLength": "length <="}


class Language:
    """A mapping is named after the first place where it stands, since the names in `$defs` are not public."""

    def __init__(self, schema):
        self.defs, self.names, self.sections = schema["$defs"], {}, {}
        self.mapping("a condition", self.defs["Condition"], "#/$defs/Condition")
        self.names["#/$defs/Source"] = EVERY_SOURCE
        self.mapping("the contract", schema)
        rules = (each for each in self.defs["Source"]["allOf"] if "$ref" in each["then"])
        kinds = {each["if"]["properties"]["type"]["const"]: each["then"] for each in rules}
        # `reply` has no option of its own.
        common = self.mapping(EVERY_SOURCE, self.follow(kinds["reply"]))
        for name in (each for each in kinds if each in BUILT_IN):
            own = self.follow(kinds[name])
            own = own | {"required": [*own["required"], *kinds[name].get("required", ())]}
            facts = self.mapping(f"type {name}", own)
            facts[:] = [each for each in facts if each not in common or each.startswith("requires")]
            facts += [
                f"no {key}" for key in self.follow(kinds["reply"])["properties"].keys() - own["properties"]
            ]
        table = self.sections[TABLE][1:]
        for name, facts in self.sections.items():
            if name != TABLE and set(table) <= set(facts):
                facts[:] = [*(each for each in facts if each not in table), f"all of <{TABLE}>"]

    def follow(self, schema):
        return self.defs[schema["$ref"].rpartition("/")[2]]

    def mapping(self, name, schema, ref=None):
        self.names[ref] = name
        facts = self.sections[name] = [
            f"requires {', '.join(sorted(schema.get('required', ()))) or 'nothing'}"
        ]
        for key, each in schema["properties"].items():
            place = key if name == "the contract" else f"{name.removeprefix('type ')}.{key}"
            choices = []
            kinds = self.kinds(each, place, choices) if place != "sources" else f"mapping of <{EVERY_SOURCE}>"
            default = f" = {json.dumps(each['default'])}" if each.get("default") is not None else ""
            facts += [f"{key}: {kinds}{default}", *pins.one_of(key, dict.fromkeys(choices))]
        return facts

    def kinds(self, schema, place, choices):
        if ref := schema.get("$ref"):
            if ref not in self.names:
                self.mapping(place, self.follow(schema), ref)
            return f"<{self.names[ref]}>"
        if "anyOf" in schema:
            return " | ".join(
                self.kinds(each, place, choices) for each in schema["anyOf"] if each != {"type": "null"}
            )
        if "enum" in schema:
            choices += schema["enum"]
            return "choice"
        kind = schema.get("type", "any")
        if kind in ("array", "object"):
            inner = schema.get("items") or schema.get("additionalProperties") or {}
            inner = self.kinds(inner, place + ("[]" if kind == "array" else ".*"), choices)
            return (
                f"{'list' if kind == 'array' else 'mapping'} of {f'({inner})' if ' | ' in inner else inner}"
            )
        if "ms|s|m|h|d" in schema.get("pattern", ""):
            return "duration"
        bounds = "".join(f" {sign} {schema[key]}" for key, sign in BOUNDS.items() if key in schema)
        return ("text" if "string" in kind else kind) + bounds


@pytest.fixture(scope="module")
def schema():
    return json.loads(story.command("schema", "--json")[1])


def test_the_language(schema):
    pins.hold("contract", Language(schema).sections)


def test_every_key_is_documented():
    keys = {fact.split(":")[0] for facts in pins.read("contract").values() for fact in facts if ": " in fact}
    assert keys - set(re.findall(r"[\w$]+", pins.documented())) == set()


CONTRACTS = sorted(Path(__file__).parent.glob("formats/*/*.yaml"))


@pytest.mark.parametrize("file", CONTRACTS, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_released_contract_opens_whole_as_yaml_and_as_json(file, schema):
    texts = [each.read_text(encoding="utf-8") for each in (file, file.with_suffix(".json"))]
    written = json.loads(texts[1])
    jsonschema.validate(written, schema)
    one, other = (parse_contract(text, set_names=["month"]) for text in texts)
    for part in ("task", "inputs", "sources", "effects", "allow", "forbid", "checks", "jobs"):
        assert getattr(one, part) == getattr(other, part)
    for key, part in (
        ("inputs", one.inputs),
        ("require", one.effects),
        ("check", one.checks),
        ("jobs", one.jobs),
    ):
        assert set(part) == set(written[key])
    assert (len(one.allow), len(one.forbid)) == (len(written["allow"]), len(written["forbid"]))
    for name, options in written["sources"].items():
        assert _within(options, msgspec.to_builtins(one.sources[name].options, builtin_types=[Decimal])), name


def _within(written, parsed):
    if isinstance(written, dict) and isinstance(parsed, dict):
        return all(_within(each, parsed.get(key)) for key, each in written.items())
    return written == (list(parsed) if isinstance(parsed, tuple) else parsed)


def test_the_released_contracts_use_every_key(schema):
    """For a new key, add a contract and its JSON form to the format's folder. The old ones never change."""
    used = set()

    def properties(validator, known, value, part):
        used.update((id(known), key) for key in (value if isinstance(value, dict) else ()))
        return jsonschema.Draft202012Validator.VALIDATORS["properties"](validator, known, value, part)

    schema = {key: each for key, each in schema.items() if key != "$schema"}
    noting = jsonschema.validators.extend(jsonschema.Draft202012Validator, {"properties": properties})(schema)
    for file in CONTRACTS:
        noting.validate(json.loads(file.with_suffix(".json").read_text(encoding="utf-8")))
    shared = set(schema["$defs"]["ReplyOptions"]["properties"])  # once is enough for these
    assert shared <= {key for _, key in used}
    unused = [
        f"{name}.{key}"
        for name, each in {"contract": schema, **schema["$defs"]}.items()
        for key in each["properties"].keys() - (shared if name.endswith("Options") else set())
        if (id(each["properties"]), key) not in used
    ]
    assert unused == []
