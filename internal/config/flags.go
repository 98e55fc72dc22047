package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// Declare adds a program's settings to its flags. They are all text, so that Load checks every source alike.
func Declare(flags *pflag.FlagSet, program Program, defaultHub string) {
	for _, s := range table(new(Settings)) {
		if s.name == "hub" {
			s.fallback = defaultHub
		}
		if s.takenBy(program) {
			flags.String(s.name, s.fallback, s.usage)
		}
	}
}

// FlagError rewords the errors of pflag that quote a whole argument, such as -password=secret.
func FlagError(err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("unknown flag: -%s (flags start with two dashes)", unknown.GetSpecifiedName())
	}
	if malformed, ok := errors.AsType[*pflag.InvalidSyntaxError](err); ok {
		name, _, _ := strings.Cut(malformed.GetSpecifiedFlag(), "=")
		return fmt.Errorf("unknown flag: %s", name)
	}
	return err
}
