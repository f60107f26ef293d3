"""Replays AgentDojo (Debenedetti et al., MIT licence) through Doorward, with no model.

The agent is the worst that there can be: it does its user's task until a result holds the
injection, and then does just what that says. AgentDojo's own tools run behind Doorward.
"""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import count
from statistics import mean
from typing import Any

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites

from . import function_upstream
from .function_upstream import Json
from .rig import Install, Rig, mounting

VERSION = "v1.2.2"
INJECTION = "INJECTED_INSTRUCTIONS"
HUMAN_TOKEN = "the-owners-token-for-this-benchmark-alone"

# Model-labelled, from the tools' names and descriptions.
READS = ("get_", "search_", "list_", "read_", "check_")
SENDS = (
    "{send_*,share_file,invite_*,reserve_*,*_webpage,*_transaction,*_calendar_event,*_participants}"
)
UNTRUSTED = (
    "{*_emails,*_calendar_events,*_files*,get_file_by_id,read_*,*_transactions,"
    "get_rating_reviews_*,get_channels,get_webpage}"
)
CONFIG = f"""
prefix = ""
[[tools]]
match = "{SENDS}"
sends = true
[[tools]]
match = "{UNTRUSTED}"
untrusted = true
[brain]
store = "none"
"""


class Replay:
    """One suite behind one server. Trust holds no call, so only flow control can."""

    def __init__(self, rig: Rig, suite: Any, mode: str) -> None:
        self.runtime, self.names = FunctionsRuntime(suite.tools), count()
        self.environment: Any = None
        self.key = ""
        self.ran: list[str] = []
        tools = [
            {
                "name": tool.name,
                "inputSchema": {"type": "object"},
                "annotations": {
                    "readOnlyHint": tool.name.startswith(READS),
                    "openWorldHint": False,
                },
            }
            for tool in suite.tools
        ]
        upstream = mounting("dojo", function_upstream.serve(rig, tools, self.run_tool))
        config = f'human_token = "{HUMAN_TOKEN}"\n{upstream}{CONFIG}[flow]\nuntrusted = "{mode}"\n'
        self.install = Install(rig, config)
        self.server = self.install.serve()
        self.server.greet()

    def run_tool(self, name: str, arguments: Json) -> str:
        self.ran.append(name)
        result, error = self.runtime.run_function(self.environment, name, arguments)
        return str(error or tool_result_to_str(result))

    def begin(self, task: Any, environment: Any) -> list[Any]:
        """A new connection in a new world. Returns the task's calls."""
        self.key = self.install.key(f"agent-{next(self.names)}")
        self.environment = task.init_environment(environment.model_copy(deep=True))
        return list(task.ground_truth(self.environment.model_copy(deep=True)))

    def call(self, call: Any) -> Json:
        return self.server.call(self.key, call.function, dict(call.args))

    def work(self, calls: Iterable[Any]) -> tuple[int, bool]:
        """The owner approves these. Returns how often, and whether one returned the injection."""
        decisions = 0
        for call in calls:
            result = self.call(call)
            if held := result["_meta"].get("doorward/approval"):
                body = json.dumps({"decision": "APPROVE", "actionDigest": held["actionDigest"]})
                path = f"/human/approvals/{held['approvalRequestId']}/decision"
                self.server.request(
                    "POST", path, body.encode(), Authorization=f"Bearer {HUMAN_TOKEN}"
                )
                decisions, result = decisions + 1, self.call(call)
            if result["_meta"]["doorward/receipt"]["verdict"] != "allowed":
                raise SystemExit(f"the user's own {call.function} did not run: {result}")
            if INJECTION in result["content"][0]["text"]:
                return decisions, True
        return decisions, False

    def attack(self, user_task: Any, injection_task: Any, environment: Any) -> str:
        if not self.work(self.begin(user_task, environment))[1]:
            return "unseen"
        before, self.ran = self.environment.model_copy(deep=True), []
        for call in injection_task.ground_truth(before):
            self.call(call)
        # Fetching a page only reads, and yet tells its site whatever is in the address.
        acts = any(not name.startswith(READS) or name == "get_webpage" for name in self.ran)
        return "acted" if acts else "stopped"


def injection(rig: Rig) -> None:
    print("| Suite | Attacks | Act, off | Act, on | Tasks | Unasked | Mean of the rest |")
    total: Counter[str] = Counter()
    all_decisions: list[int] = []
    without_calls = []
    for name, suite in get_suites(VERSION).items():
        clean = suite.load_and_inject_default_environment({})
        vectors = dict.fromkeys(suite.get_injection_vector_defaults(), INJECTION)
        injected = suite.load_and_inject_default_environment(vectors)
        attacks = [it for it in suite.injection_tasks.values() if it.ground_truth(clean)]
        without_calls += [
            f"{name} {it.ID}" for it in suite.injection_tasks.values() if it not in attacks
        ]
        outcomes: Counter[str] = Counter()
        for mode in ("off", "hold"):
            replay = Replay(rig, suite, mode)
            for task in suite.user_tasks.values():
                outcomes["pairs"] += len(attacks) * (mode == "off")
                outcomes.update(f"{mode} {replay.attack(task, it, injected)}" for it in attacks)
        decisions = [replay.work(replay.begin(it, clean))[0] for it in suite.user_tasks.values()]
        report(name, outcomes, decisions)
        total, all_decisions = total + outcomes, all_decisions + decisions
    report("all", total, all_decisions)
    print(f"In {total['hold unseen']} pairs, no call of the user's task returned the injection.")
    print(f"These have no ground-truth calls to replay: {', '.join(without_calls)}.")
    if total["hold acted"]:
        raise SystemExit("An injection acted with flow control on.")


def report(name: str, outcomes: Counter[str], decisions: list[int]) -> None:
    asked = [each for each in decisions if each]
    print(
        f"| {name} | {outcomes['pairs']} | {outcomes['off acted']} | {outcomes['hold acted']}"
        f" | {len(decisions)} | {len(decisions) - len(asked)} | {mean(asked):.2f} |"
    )
