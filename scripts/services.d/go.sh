# shellcheck shell=bash
# A verifier of checkpoints and receipts that shares no code with Doorward.

install_go() {
  local libraries=/usr/share/gocode
  command -v go >/dev/null || from_debian golang-go
  [[ -d $libraries/src/golang.org/x/mod/sumdb ]] || from_debian golang-golang-x-mod-dev
  GO111MODULE=off GOPATH=$libraries go build -o "$TOOLS/go/verify" "$ROOT/tests/interop/verify.go"
  provide TEST_GO_VERIFIER "$TOOLS/go/verify"
}
