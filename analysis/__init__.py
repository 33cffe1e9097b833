"""Answers to Results. Nothing here touches a file or the network."""
