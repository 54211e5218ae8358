"""earful in a notebook: a frame goes in, and frames come out. No database is needed."""

from earful.notebook.exploring import Exploration, explore

__all__ = ["Exploration", "explore"]
