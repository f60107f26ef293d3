"""Writes a BERT model as llama.cpp reads it. The hub has no such copy from the model's makers.

Usage: bert_to_gguf.py FOLDER OUTPUT
"""

import json
import sys
from pathlib import Path

import gguf  # type: ignore[import-not-found]
from safetensors.numpy import load_file  # type: ignore[import-not-found]

folder = Path(sys.argv[1])
config = json.loads((folder / "config.json").read_text())
vocabulary = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]


def spelled(token: str) -> str:
    """llama.cpp marks the start of a word, where BERT marks its continuation."""
    if token.startswith("[") and token.endswith("]"):
        return token
    return token.removeprefix("##") if token.startswith("##") else f"\u2581{token}"


writer = gguf.GGUFWriter(sys.argv[2], "bert")
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(config["num_attention_heads"])
writer.add_layer_norm_eps(config["layer_norm_eps"])
writer.add_causal_attention(False)
writer.add_pooling_type(gguf.PoolingType.MEAN)
writer.add_tokenizer_model("bert")
writer.add_token_type_count(config["type_vocab_size"])
writer.add_token_list([spelled(token) for token in sorted(vocabulary, key=vocabulary.get)])
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
for name, tensor in load_file(folder / "model.safetensors").items():
    if not name.startswith(("pooler.", "embeddings.position_ids")):
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), tensor)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
