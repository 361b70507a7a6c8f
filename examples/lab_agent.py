"""An agent that weighs each free body, by pushing it sideways as it falls.

refscene evaluate for_agent --command "python $PWD/examples/lab_agent.py" --to study
"""

import asyncio
import json
import os

import numpy as np
from mcp import Client


async def main():
    async with Client(os.environ["REFSCENE_LAB_URL"]) as client:

        async def call(tool, **arguments):
            return json.loads((await client.call_tool(tool, arguments)).content[0].text)

        theta = {}
        for body, bounds in (await call("look"))["bounds"].items():
            force = bounds["max_force"] / 10
            push = {"force": [force, 0, 0], "duration_s": 0.4, "watch_s": 0.4, "height": 1.5, "guided": True}
            reply = await call("push", body=body, **push)
            time, x = np.loadtxt(reply["measurements"].splitlines(), delimiter=",", skiprows=1).T[:2]
            theta[f"{body}.mass"] = force / (2 * np.polyfit(time, x, 2)[0])
        await call("submit", theta=theta)


asyncio.run(main())
