package main

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"
)

// backend runs the nodes. Calls about different nodes may come at once.
type backend interface {
	// up starts every node for the first time.
	up() error
	// down ends every node, and leaves their logs in the run's directory.
	down() error
	// urls are the servers' addresses for the harness itself.
	urls() []string

	start(node) error
	signal(node, syscall.Signal) error
	running(node) bool
	// cut drops a role's traffic, or that between a server and the other servers, without a word to either
	// end. A server keeps its clients, and may go on believing that it leads.
	cut(node) error
	mend(node) error
	logOf(node) string
	// process is the node's name in the ledger.
	process(node) string
}

func (s settings) ledgerPath() string    { return filepath.Join(s.dir, "ledger.jsonl") }
func (s settings) dataDir(n node) string { return filepath.Join(s.dir, n.String()) }
func (s settings) logPath(n node) string { return s.dataDir(n) + ".log" }

// output runs a command and returns what it printed, trimmed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
	}
	return string(bytes.TrimSpace(stdout)), nil
}

func runCommand(name string, args ...string) error {
	_, err := output(exec.Command(name, args...))
	return err
}
