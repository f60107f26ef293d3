// Verifies a checkpoint or a receipt as docs/receipts.md describes, with none of Doorward's code.
//
//	verify checkpoint KEY CHECKPOINT EXPORT
//	verify ledger FIRST_KEY CHECKPOINT ARCHIVES_AND_EXPORT
//	verify receipt KEY RECEIPT CANONICAL_ARGUMENTS
//	verify passkey KEY RECEIPT ACTION_DIGEST
package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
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
	require(len(os.Args) == 5, "usage: verify checkpoint|ledger|receipt|passkey KEY FILE FILE")
	key := must(note.NewVerifier(os.Args[2]))
	first, second := must(os.ReadFile(os.Args[3])), must(os.ReadFile(os.Args[4]))
	if os.Args[1] == "checkpoint" {
		checkExport(open(string(first), key), string(second))
	} else if os.Args[1] == "ledger" {
		checkLedger(os.Args[2], string(first), string(second))
	} else if os.Args[1] == "passkey" {
		checkPasskey(first, string(second))
	} else {
		checkReceipt(first, key, second)
	}
}

func open(signed string, keys ...note.Verifier) tlog.Tree {
	text := must(note.Open([]byte(signed), note.VerifierList(keys...))).Text
	lines := strings.Split(text, "\n")
	require(len(lines) == 4, "a checkpoint has three lines")
	require(strings.HasPrefix(lines[0], keys[0].Name()+"/"), "the origin is not the key's")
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

type rotation struct {
	Previous string `json:"previous_key"`
	New      string `json:"new_key"`
	Note     string
}

// Checks files that were joined in order, from the ledger's first entry and its first key.
func checkLedger(firstKey, checkpoint, files string) {
	trusted := map[string]note.Verifier{firstKey: must(note.NewVerifier(firstKey))}
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return
	})
	size, last := int64(0), tlog.Hash{}
	holdTo := func(signed string) {
		var keys []note.Verifier
		for _, key := range trusted {
			keys = append(keys, key)
		}
		tree := open(signed, keys...)
		require(tree.N <= size && must(tlog.TreeHash(tree.N, reader)) == tree.Hash, "the root differs")
	}
	for _, text := range strings.Split(strings.TrimSuffix(files, "\n"), "\n") {
		var line struct {
			Event, Note string
			Index, Size int64
			Previous    string `json:"prev_hash"`
			Rotation    *rotation
			Rotations   []*rotation
		}
		require(json.Unmarshal([]byte(text), &line) == nil, "not a line of a ledger")
		for _, change := range append(line.Rotations, line.Rotation) {
			if change != nil {
				require(trusted[change.Previous] != nil, "a rotation is from an unknown key")
				signed, err := note.Open([]byte(change.Note), note.VerifierList(trusted[change.Previous]))
				said := "doorward key rotation v1\n" + change.Previous + "\n" + change.New + "\n"
				require(err == nil && signed.Text == said, "a rotation is forged")
				trusted[change.New] = must(note.NewVerifier(change.New))
			}
		}
		switch line.Event {
		case "start":
			require(line.Size == size, "a file does not join on")
		case "checkpoint":
			holdTo(line.Note)
		default:
			require(line.Index == size && line.Previous == hex.EncodeToString(last[:]), "the chain is broken")
			stored = append(stored, must(tlog.StoredHashes(size, []byte(text), reader))...)
			size, last = size+1, tlog.RecordHash([]byte(text))
		}
	}
	holdTo(checkpoint)
	fmt.Println("verified", size, "from entry 0 with", len(trusted), "keys")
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

// Checks that a passkey signed a single-use approval of this action. It needs no key of the server's.
func checkPasskey(file []byte, action string) {
	var receipt struct{ Entries []struct{ Line string } }
	require(json.Unmarshal(file, &receipt) == nil, "not a receipt")
	type entry struct {
		Event, Passkey, Principal, By, Approval, Decision, Tool string

		Key struct {
			Spki string
			RpID string `json:"rp_id"`
		}
		Signature struct {
			Passkey, Signature string
			Batch              []string
			Arguments          string `json:"arguments_hash"`
			Authenticator      string `json:"authenticator_data"`
			Client             string `json:"client_data"`
		}
	}
	byEvent := map[string]entry{}
	for _, proven := range receipt.Entries {
		var read entry
		require(json.Unmarshal([]byte(proven.Line), &read) == nil, "not an entry")
		byEvent[read.Event] = read
	}
	enrolled, decided := byEvent["passkey.enrolled"], byEvent["approval.decided"]
	signed := decided.Signature
	require(enrolled.Passkey == signed.Passkey && enrolled.Principal == decided.By, "not their passkey")

	lines := func(all ...string) [32]byte { return sha256.Sum256([]byte(strings.Join(all, "\n") + "\n")) }
	challenge := lines("doorward decision v1", decided.Approval, action, signed.Arguments,
		decided.Decision, "once", decided.Principal, decided.Tool)
	if len(signed.Batch) > 0 {
		own := hex.EncodeToString(challenge[:])
		require(strings.Contains(strings.Join(signed.Batch, " "), own), "it signed another decision")
		challenge = lines(append([]string{"doorward decisions v1"}, signed.Batch...)...)
	}

	decode := func(text string) []byte { return must(base64.RawURLEncoding.DecodeString(text)) }
	authenticator, client := decode(signed.Authenticator), decode(signed.Client)
	var asked struct{ Type, Challenge string }
	require(json.Unmarshal(client, &asked) == nil && asked.Type == "webauthn.get", "not an assertion")
	require(bytes.Equal(decode(asked.Challenge), challenge[:]), "it signed another decision")
	site, clientHash := sha256.Sum256([]byte(enrolled.Key.RpID)), sha256.Sum256(client)
	require(bytes.HasPrefix(authenticator, site[:]) && authenticator[32]&5 == 5, "the wrong site or flags")
	message := sha256.Sum256(append(authenticator, clientHash[:]...))
	key := must(x509.ParsePKIXPublicKey(decode(enrolled.Key.Spki))).(*ecdsa.PublicKey)
	require(ecdsa.VerifyASN1(key, message[:], decode(signed.Signature)), "the signature fails")
	fmt.Println("signed by", decided.By)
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
