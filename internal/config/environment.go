package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

const (
	variablePrefix = "DURAJET_"
	serverVariable = "NATS_URL"
)

// serviceLink matches what Kubernetes puts in every pod beside a service called durajet or durajet-something.
var serviceLink = regexp.MustCompile(`^DURAJET(_\w+)?_(SERVICE_HOST=|SERVICE_PORT(_\w+)?=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=\w+://)|^DURAJET_PORT=`)

// checkEnvironment lets the other programs' variables be, so that all can share an environment.
func checkEnvironment(program Program) error {
	var mistakes []error
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || serviceLink.MatchString(entry) {
			continue
		}
		switch s, known := find(func(s setting) bool { return s.variable() == name }); {
		case !known:
			mistakes = append(mistakes, fmt.Errorf("%s: unknown setting", name))
		case s.takenBy(program):
			mistakes = append(mistakes, s.check(name, value))
		}
	}
	return errors.Join(mistakes...)
}
