// Package doctor checks a server and a hub for what commonly goes wrong.
package doctor

import "fmt"

// Level is how much a finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Unknown Level = "unknown"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is the outcome of one check. Detail can quote users' text.
type Finding struct {
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
}

func found(check string, level Level, format string, args ...any) Finding {
	return Finding{check, level, fmt.Sprintf(format, args...)}
}
