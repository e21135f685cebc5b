"""A problem whose task is a template, so that a user can reword it."""

import re
from functools import cached_property

from backtrail.problem import Problem


class Templated(Problem):
    @cached_property
    def statement(self) -> str:  # type: ignore[override]
        """The built-in `task` template, filled in, for controllers that write their own prompts."""
        fields, kept = self.fields(), []
        for paragraph in self.wording["task"].split("\n\n"):
            names = re.findall(r"\{(\w+)\}", paragraph)
            if not names or any(fields[name] for name in names):
                kept.append(paragraph.format_map(fields))
        return "\n\n".join(kept).strip()
