# shellcheck shell=bash
# A real model from the hub, in a folder and behind llama.cpp's embeddings endpoint.

install_llama() {
  # Its package has a curl of its own, which should not replace the system's.
  (from_conda llama-server 'llama.cpp=*=cpu*' 3>/dev/null)
  install_curl
  local folder=$TOOLS/all-MiniLM-L6-v2 venv=$TOOLS/gguf name
  if [[ ! -f $folder/model.gguf ]]; then
    for name in {config,tokenizer,sentence_bert_config}.json model.safetensors; do
      curl --fail --silent --show-error --location --create-dirs --output "$folder/$name" \
        "${HF_ENDPOINT:-https://huggingface.co}/sentence-transformers/all-MiniLM-L6-v2/resolve/main/$name"
    done
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check gguf==0.19.0 safetensors==0.8.0
    "$venv/bin/python" "$ROOT/tests/interop/bert_to_gguf.py" "$folder" "$folder/draft.gguf"
    mv "$folder/draft.gguf" "$folder/model.gguf"
  fi
  provide TEST_MODEL_FOLDER "$folder"
}

start_llama() {
  local port
  port=$(free_port)
  # The unprivileged user may not be able to enter the folder of tools.
  # shellcheck disable=SC2034
  local UNPRIVILEGED=(env)
  launch llama TERM "$TOOLS/llama-server/bin/llama-server" --model "$TEST_MODEL_FOLDER/model.gguf" \
    --embeddings --host 127.0.0.1 --port "$port"
  await llama curl --fail "http://127.0.0.1:$port/health"
  provide TEST_EMBEDDINGS_URL "http://127.0.0.1:$port/v1"
}
