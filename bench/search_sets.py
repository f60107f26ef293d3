"""Public test sets for search, as vaults and questions. Their data is not in this repository."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from .rig import ROOT


@dataclass
class Question:
    text: str
    answers: set[str]
    folder: str = ""


@dataclass
class SearchSet:
    notes: dict[str, str]
    questions: list[Question]


def locomo(checkout: Path) -> SearchSet:
    """From snap-research/locomo: a note for each session, searched within its conversation."""
    if (checkout / "data/locomo10.json").exists():
        samples = json.loads((checkout / "data/locomo10.json").read_text())
        conversations = [{**sample["conversation"], "qa": sample["qa"]} for sample in samples]
    else:
        with ZipFile(checkout / "data/locomo10.zip") as archive:
            names = sorted(name for name in archive.namelist() if name.endswith(".json"))
            conversations = [json.loads(archive.read(name)) for name in names]
    found = SearchSet({}, [])
    for number, talk in enumerate(conversations):
        for key in filter(re.compile(r"session_\d+").fullmatch, talk):
            turns = "\n\n".join(f"{turn['speaker']}: {turn['text']}" for turn in talk[key])
            found.notes[f"c{number}/{key}.md"] = f"{talk[f'{key}_date_time']}\n\n{turns}\n"
        for asked in talk["qa"]:
            sessions = re.findall(r"D(\d+):", " ".join(asked["evidence"]))
            if sessions and asked["category"] <= 4:
                answers = {f"c{number}/session_{session}.md" for session in sessions}
                found.questions.append(Question(asked["question"], answers, f"c{number}"))
    return found


def cranfield(checkout: Path) -> SearchSet:
    """From oussbenk/cranfield-trec-dataset: abstracts on aeronautics, and long questions."""

    def fields(file: str, tag: str) -> list[str]:
        texts = re.findall(rf"<{tag}>(.*?)</{tag}>", (checkout / file).read_text(), re.DOTALL)
        return [" ".join(text.split()) for text in texts]

    columns = [fields("cran.all.1400.xml", tag) for tag in ("docno", "title", "text")]
    abstracts = zip(*columns, strict=True)
    notes = {
        f"d{number}.md": f"# {title}\n\n{text.removeprefix(title)}\n"
        for number, title, text in abstracts
    }
    questions = [Question(text, set()) for text in fields("cran.qry.xml", "title")]
    for line in (checkout / "cranqrel.trec.txt").read_text().splitlines():
        question, _, note, grade = line.split()
        if int(grade) > 0:
            questions[int(question) - 1].answers.add(f"d{note}.md")
    return SearchSet(notes, questions)


def paraphrases(checkout: Path) -> SearchSet:
    """The English notes of obsidianmd/obsidian-help, and our model-written questions."""
    vault = checkout / "en"
    notes = {str(file.relative_to(vault)): file.read_text() for file in sorted(vault.rglob("*.md"))}
    rows = [line.split("\t") for line in (ROOT / "bench/paraphrases.tsv").read_text().splitlines()]
    return SearchSet(notes, [Question(text, {f"{note}.md"}) for note, text in rows])


LOADERS = {"locomo": locomo, "cranfield": cranfield, "obsidian-help": paraphrases}
