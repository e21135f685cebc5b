from .agents.judge import Verdict
from .api import (
    adry_run,
    afork,
    aregrade,
    areplay,
    aresume,
    arun,
    ascore,
    dry_run,
    fork,
    generate,
    regrade,
    replay,
    resume,
    run,
    score,
)
from .environments.base import Environment
from .models.chat.http import ChatEndpoint
from .problem import (
    Answer,
    Check,
    Claim,
    Example,
    Grade,
    GuidingKey,
    Key,
    Move,
    Problem,
    Question,
    State,
)
from .records import Arm, Call, Episode, Node, Reply, Trace, Usage
from .reports.regression.analysis import Analysis
from .reports.report import Report
from .reports.run import Run
from .search.controller import Controller, Judging, Role, Searching, Solving, Stepwise
from .search.flow import Graph, flow
from .search.search import Search
from .search.tree import ROOT
from .support.errors import BacktrailError, InputError, RunHalted
from .support.functions import Function
from .trial import Step, Trial

__version__: str
__all__ = [
    "ROOT",
    "Analysis",
    "Answer",
    "Arm",
    "BacktrailError",
    "Call",
    "ChatEndpoint",
    "Check",
    "Claim",
    "Controller",
    "Environment",
    "Episode",
    "Example",
    "Function",
    "Grade",
    "Graph",
    "GuidingKey",
    "InputError",
    "Judging",
    "Key",
    "Move",
    "Node",
    "Problem",
    "Question",
    "Reply",
    "Report",
    "Role",
    "Run",
    "RunHalted",
    "Search",
    "Searching",
    "Solving",
    "State",
    "Step",
    "Stepwise",
    "Trace",
    "Trial",
    "Usage",
    "Verdict",
    "adry_run",
    "afork",
    "aregrade",
    "areplay",
    "aresume",
    "arun",
    "ascore",
    "dry_run",
    "flow",
    "fork",
    "generate",
    "regrade",
    "replay",
    "resume",
    "run",
    "score",
]
