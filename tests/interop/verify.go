// Verifies a checkpoint or a receipt as docs/receipts.md describes, with none of Doorward's code.
//
//	verify checkpoint KEY CHECKPOINT EXPORT
//	verify receipt KEY RECEIPT CANONICAL_ARGUMENTS
package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func main() {
	log.SetFlags(0)
	require(len(os.Args) == 5, "usage: verify checkpoint|receipt KEY FILE FILE")
	key := must(note.NewVerifier(os.Args[2]))
	first, second := must(os.ReadFile(os.Args[3])), must(os.ReadFile(os.Args[4]))
	if os.Args[1] == "checkpoint" {
		checkExport(open(string(first), key), string(second))
	} else {
		checkReceipt(first, key, second)
	}
}

func open(signed string, key note.Verifier) tlog.Tree {
	text := must(note.Open([]byte(signed), note.VerifierList(key))).Text
	lines := strings.Split(text, "\n")
	require(len(lines) == 4, "a checkpoint has three lines")
	require(strings.HasPrefix(lines[0], key.Name()+"/"), "the origin is not the key's")
	return tlog.Tree{N: must(strconv.ParseInt(lines[1], 10, 64)), Hash: must(tlog.ParseHash(lines[2]))}
}

func checkExport(tree tlog.Tree, export string) {
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return
	})
	lines := strings.Split(strings.TrimSuffix(export, "\n"), "\n")
	require(int64(len(lines)) >= tree.N, "the export is shorter than the checkpoint")
	for index, line := range lines {
		stored = append(stored, must(tlog.StoredHashes(int64(index), []byte(line), reader))...)
	}
	require(must(tlog.TreeHash(tree.N, reader)) == tree.Hash, "the root differs")
	fmt.Println("verified", tree.N)
}

func checkReceipt(file []byte, key note.Verifier, arguments []byte) {
	var receipt struct {
		Salt    string
		Entries []struct{ Line, Proof string }
	}
	require(json.Unmarshal(file, &receipt) == nil, "not a receipt")
	argumentsHash := ""
	for _, entry := range receipt.Entries {
		proof, signed, _ := strings.Cut(entry.Proof, "\n\n")
		lines, tree := strings.Split(proof, "\n"), open(signed, key)
		require(len(lines) >= 2 && lines[0] == "c2sp.org/tlog-proof@v1", "not a proof")
		index := must(strconv.ParseInt(strings.TrimPrefix(lines[1], "index "), 10, 64))
		var path tlog.RecordProof
		for _, line := range lines[2:] {
			path = append(path, must(tlog.ParseHash(line)))
		}
		leaf := tlog.RecordHash([]byte(entry.Line))
		require(tlog.CheckRecord(path, tree.N, tree.Hash, index, leaf) == nil, "a proof fails")

		var fields map[string]any
		require(json.Unmarshal([]byte(entry.Line), &fields) == nil, "not an entry")
		if hash, startsCall := fields["arguments_hash"].(string); startsCall {
			argumentsHash = hash
		}
	}
	salted := sha256.Sum256(append(must(hex.DecodeString(receipt.Salt)), arguments...))
	require(hex.EncodeToString(salted[:]) == argumentsHash, "the arguments differ")
	fmt.Println("verified", len(receipt.Entries))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func require(holds bool, otherwise string) {
	if !holds {
		log.Fatal(otherwise)
	}
}
