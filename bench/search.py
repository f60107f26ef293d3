"""Search through a real server: what it finds, and how fast."""

import math
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from functools import cache
from statistics import mean, quantiles
from typing import Any

from snowballstemmer import stemmer  # type: ignore[import-not-found]

from .rig import TOKEN, Install, Rig, Server
from .search_sets import Question, SearchSet

MODEL = '[search]\nmodel = "sentence-transformers/all-MiniLM-L6-v2"\n'
RERANKER = 'reranker = "cross-encoder/ms-marco-MiniLM-L6-v2"\n'
STOP_WORDS = re.compile(
    "an?|and|are|as|at|be|by|did|do|does|for|has|have|how|in|is|it|of|on|or|that|the|to|was|what"
    "|when|where|which|who|why|with"
)

Ranker = Callable[[Question], list[str]]


def ask(server: Server, **arguments: str) -> dict[str, Any]:
    return dict(server.call(TOKEN, "brain_query", arguments)["structuredContent"])


def embedded(rig: Rig, notes: dict[str, str]) -> Install:
    install = Install(rig, MODEL)
    for path, text in notes.items():
        file = install.folder / "data/brains/default" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    start = time.perf_counter()
    install.run("brain", "reindex")
    print(f"{len(notes)} notes indexed and embedded in {time.perf_counter() - start:.0f} s")
    return install


def serving(install: Install, config: str) -> Server:
    install.configure(config)
    install.run("check")
    return install.serve()


def plain_bm25(notes: dict[str, str]) -> Ranker:
    """The textbook's, with k1 1.2 and b 0.75, the Snowball stemmer and stop words."""
    stem = cache(stemmer("english").stemWord)

    def terms(text: str) -> list[str]:
        words = re.findall(r"[^\W_]+", text.lower())
        return [stem(word) for word in words if not STOP_WORDS.fullmatch(word)]

    counts = {path: Counter(terms(text)) for path, text in notes.items()}
    lengths = {path: count.total() for path, count in counts.items()}

    def rank(question: Question) -> list[str]:
        paths = [path for path in notes if path.startswith(question.folder)]
        typical = mean(lengths[path] for path in paths)
        scores = dict[str, float]()
        for term in set(terms(question.text)):
            having = [path for path in paths if term in counts[path]]
            rarity = math.log(1 + (len(paths) - len(having) + 0.5) / (len(having) + 0.5))
            for path in having:
                count, length = counts[path][term], 0.25 + 0.75 * lengths[path] / typical
                scores[path] = scores.get(path, 0) + rarity * count / (count + 1.2 * length)
        return sorted(scores, key=lambda path: -scores[path])

    return rank


def report(name: str, rank: Ranker, questions: list[Question]) -> None:
    recalls, gains, start = [], [], time.perf_counter()
    discounts = [1 / math.log2(place + 2) for place in range(10)]
    for question in questions:
        hits = [path in question.answers for path in rank(question)]
        recalls.append(sum(hits[:5]) / len(question.answers))
        gain = sum(hit * discount for hit, discount in zip(hits, discounts, strict=False))
        gains.append(gain / sum(discounts[: len(question.answers)]))
    each = 1000 * (time.perf_counter() - start) / len(questions)
    print(f"{name:9} recall@5 {mean(recalls):.3f}  nDCG@10 {mean(gains):.3f}  {each:.0f} ms each")


def through(server: Server, mode: str) -> Ranker:
    def rank(question: Question) -> list[str]:
        found = ask(server, query=question.text, folder=question.folder, mode=mode)
        if "notice" in found or found["pending"]:
            raise SystemExit(f"the search was not whole: {found}")
        return [hit["path"] for hit in found["results"]]

    return rank


def quality(rig: Rig, sets: dict[str, SearchSet], reranks: bool) -> None:
    if not sets:
        raise SystemExit("give at least one of --locomo, --cranfield and --obsidian-help")
    for name, data in sets.items():
        print(f"\n{name}: {len(data.questions)} questions")
        install = embedded(rig, data.notes)
        report("BM25", plain_bm25(data.notes), data.questions)
        server = serving(install, MODEL)
        for mode in ("words", "meaning", "hybrid"):
            report(mode, through(server, mode), data.questions)
        server.stop()
        if reranks:
            report(
                "reranked", through(serving(install, MODEL + RERANKER), "hybrid"), data.questions
            )


def scale(rig: Rig, count: int) -> None:
    """Each note has three passages. Two come from a pool, so that embedding is quicker."""
    chance = random.Random(1)
    syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
    words = ["".join(chance.choices(syllables, k=3)) for _ in range(20_000)]
    weights = [math.log(rank + 2) for rank in range(len(words))]

    def text(length: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    pool = [f"## {text(2)}\n\n{text(90)}\n\n" for _ in range(2000)]
    notes = {
        f"f{at % 100}/n{at}.md": f"{text(6)}\n\n{''.join(chance.choices(pool, k=2))}"
        for at in range(count)
    }
    install = embedded(rig, notes)
    for name, config in [("no model", ""), ("hybrid", MODEL)]:
        server = serving(install, config)
        while ask(server, query="x").get("pending"):
            time.sleep(0.5)
        idle = server.mebibytes()
        for kind, suffix in [("", ""), (", with a typo", "x")]:
            times = []
            for _ in range(200):
                query, start = text(chance.randint(1, 6)) + suffix, time.perf_counter()
                ask(server, query=query)
                times.append(1000 * (time.perf_counter() - start))
            print(f"{name}{kind}: p95 {quantiles(times, n=20)[-1]:.0f} ms")
        print(
            f"{name}: ready in {server.seconds_to_answer:.2f} s; {idle:.0f} MiB idle, "
            f"{server.mebibytes('VmHWM'):.0f} MiB at its peak"
        )
        server.stop()
