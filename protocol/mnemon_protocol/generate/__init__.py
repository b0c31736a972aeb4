"""Everything that is derived from the method table. Run `python -m mnemon_protocol.generate`."""

import json

from mnemon_protocol.generate import python_client, reference, schemas, typescript


def generated_files() -> dict[str, str]:
    """Each file's text, by its path in the repository."""
    types = schemas.Types()
    open_rpc = schemas.open_rpc(types)
    return {
        f"schemas/{schemas.TYPES_FILE}": _json(schemas.json_schema(types)),
        "schemas/openrpc.json": _json(open_rpc),
        "docs/reference/methods.md": reference.methods_page(types),
        "docs/reference/settings-reference.md": reference.settings_page(types),
        "clients/python/mnemon_client/methods.py": python_client.methods_module(),
        "clients/typescript/src/protocol.ts": typescript.protocol_module(
            types.definitions, open_rpc
        ),
    }


def _json(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
