"""Reward models, on a server or in this process. They score solutions and write nothing."""
