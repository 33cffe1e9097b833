"""Syntax tree to Audit, Audit to Plan, Plan to Requests. Nothing here touches a file or the network."""
