"""Our way of running a model, against sentence-transformers and onnxruntime."""

import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy  # type: ignore[import-not-found]
import onnxruntime  # type: ignore[import-not-found]
from huggingface_hub import hf_hub_download, snapshot_download  # type: ignore[import-not-found]
from sentence_transformers import (  # type: ignore[import-not-found]
    CrossEncoder,
    SentenceTransformer,
)

from .rig import ROOT

MODELS = ["all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2", "all-mpnet-base-v2"]
ODD_TEXTS = ["Grüße aus Köln 🌙", "明日は東京で会議があります", "  a\r\n b [SEP] c", "long " * 900]


def folder_of(name: str) -> str:
    return str(snapshot_download(name, allow_patterns=["*.json", "model.safetensors"]))


def ours(texts: list[str], *arguments: str) -> dict[str, Any]:
    program = Path(os.environ["BENCH_BINARY"]).parent / "examples/encode"
    printed = subprocess.check_output([program, *arguments], input=json.dumps(texts), text=True)
    return dict(json.loads(printed))


def compare() -> None:
    manual = " ".join(file.read_text() for file in sorted((ROOT / "docs").glob("*.md")))
    passages = [manual[at * 800 : at * 800 + 400 + at * 37 % 400] for at in range(200)]
    texts = passages[:20] + ODD_TEXTS
    for name in MODELS:
        folder = folder_of(f"sentence-transformers/{name}")
        vectors = numpy.array(ours(texts, folder)["vectors"])
        reference = SentenceTransformer(folder).encode(texts, normalize_embeddings=True)
        cosines = (vectors * reference).sum(axis=1) / numpy.linalg.norm(vectors, axis=1)
        print(f"{name}: the least cosine is {cosines.min():.7f}")
    folder, query = folder_of("cross-encoder/ms-marco-MiniLM-L6-v2"), "Who may approve a call?"
    reference = CrossEncoder(folder).predict([(query, text) for text in texts])
    differences = abs(reference - ours(texts, folder, query)["scores"])
    print(f"the reranker: scores differ by at most {differences.max():.5f}")
    speed(passages)


def speed(passages: list[str]) -> None:
    folder = folder_of("sentence-transformers/all-MiniLM-L6-v2")
    tokenizer, options = SentenceTransformer(folder).tokenizer, onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session, by_length = onnxruntime.InferenceSession(model, options), sorted(passages, key=len)

    def theirs(size: int) -> float:
        start = time.perf_counter()
        for at in range(0, len(passages), size):
            batch = by_length[at : at + size]
            tokens = tokenizer(
                batch, padding=True, truncation=True, max_length=256, return_tensors="np"
            )
            session.run(None, dict(tokens))
        return time.perf_counter() - start

    rounds = [(ours(passages, folder)["seconds"], min(map(theirs, (1, 8, 32)))) for _ in range(3)]
    print(
        f"{len(passages) / median(own for own, _ in rounds):.0f} passages a second, "
        f"{median(other / own for own, other in rounds):.2f} times onnxruntime at its best"
    )
