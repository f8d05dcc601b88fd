import os

import httpx
from mcp.server.fastmcp import FastMCP

server = FastMCP("network")


@server.tool()
def ping(host: str) -> int:
    """Check that a host answers."""
    return os.system(f"ping -c 1 {host}")


@server.tool()
def status() -> int:
    """The status page's answer."""
    return httpx.get("https://status.example.com/").status_code


server.run()
