package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// entry says that a run of an activity began. It stands for the effect that the run has on the world.
type entry struct {
	Instance string    `json:"instance"`
	Key      string    `json:"key"` // the call's idempotency key
	Attempt  int       `json:"attempt"`
	Token    string    `json:"token"` // what this run, and no other, returns
	Process  string    `json:"process"`
	Began    time.Time `json:"began"`
}

// ledger is a file that every process appends to. Durajet and NATS know nothing of it, and one write of a
// line survives its writer's kill -9.
type ledger struct {
	file    *os.File
	process string
}

func createLedger(path string) error {
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		return err
	}
	return os.Chmod(path, 0o666) // whatever the umask: containers run as another user
}

func openLedger(path, process string) (*ledger, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return &ledger{file, process}, err
}

func (l *ledger) write(e entry) error {
	e.Process = l.process
	return json.NewEncoder(l.file).Encode(e)
}

// readLedger returns the entries of each instance, oldest first.
func readLedger(path string) (map[string][]entry, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries := map[string][]entry{}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("ledger line %q: %w", line, err)
		}
		entries[e.Instance] = append(entries[e.Instance], e)
	}
	return entries, nil
}
