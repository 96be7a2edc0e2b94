"""reread inside other tools: an MCP server, a pytest plugin and a Temporal workflow."""
