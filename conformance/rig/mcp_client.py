"""The Python MCP SDK with its defaults, on `dexly mcp`.

Arguments: the dexly binary, and JSON for a list of [tool input, the user's reply to each question].
Prints the protocol's revision, and for each call its questions and its text.
"""

import asyncio
import json
import os
import sys
from typing import Any

from mcp import Client, StdioServerParameters, types


async def main(dexly: str, calls: list[list[dict[str, Any]]]) -> None:
    questions: list[str] = []
    reply: dict[str, Any] = {}

    async def elicit(_context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        questions.append(params.message)
        return types.ElicitResult(**reply)

    server = StdioServerParameters(command=dexly, args=["mcp"], env=dict(os.environ))
    async with Client(server, elicitation_callback=elicit) as client:
        results = []
        for arguments, reply in calls:
            questions = []
            result = await client.call_tool("codex", arguments)
            results.append({"questions": questions, "isError": result.is_error, "text": result.content[0].text})
        print(json.dumps({"revision": client.protocol_version, "results": results}))


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
