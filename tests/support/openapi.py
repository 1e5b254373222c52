"""Holding replies to what /openapi.json says of them."""

import jsonschema


def check_reply(api, reply, described):
    """`described` is one entry of an operation's `responses`."""
    ((media_type, content),) = described["content"].items()
    assert (media_type == "application/json") == (not isinstance(reply, bytes))
    if media_type == "application/json":
        schema = content["schema"]
        assert schema.get("items", schema).keys() & {"$ref", "type"}
        jsonschema.validate(reply, schema | {"components": api["components"]})
