package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// argumentsAsInUse counts arguments against the command's Use line: <required> and [optional].
func argumentsAsInUse(cmd *cobra.Command, args []string) error {
	names, form := strings.Fields(cmd.Use)[1:], cmd.Parent().CommandPath()+" "+cmd.Use
	switch {
	case len(args) < strings.Count(cmd.Use, "<"):
		return fmt.Errorf("missing %s: the form is %s", names[len(args)], form)
	case len(args) > len(names) && len(names) > 0:
		return fmt.Errorf("too many arguments: the form is %s; put quotes around one that has spaces", form)
	case len(args) > len(names):
		return fmt.Errorf("%s takes no arguments", form)
	}
	return nil
}

var negativeNumber = regexp.MustCompile(`^-\.?\d`)

// protectNegativeNumbers moves the arguments behind a "--", where pflag does not take -5 for a flag.
func protectNegativeNumbers(root *cobra.Command, args []string) []string {
	cmd, rest, err := root.Find(args)
	if err != nil || cmd == root || !slices.ContainsFunc(rest, negativeNumber.MatchString) {
		return args
	}
	var flags, arguments []string
	path := strings.Fields(cmd.CommandPath())[1:]
	for i := 0; i < len(rest); i++ {
		switch word, flag := rest[i], cmd.Flag(strings.TrimPrefix(rest[i], "--")); {
		case word == "--":
			arguments, i = append(arguments, rest[i+1:]...), len(rest)
		case word == "-" || !strings.HasPrefix(word, "-") || negativeNumber.MatchString(word):
			arguments = append(arguments, word)
		case flag == nil || flag.NoOptDefVal != "":
			flags = append(flags, word)
		case i+1 < len(rest):
			flags, i = append(flags, word, rest[i+1]), i+1
		default:
			return append(path, word) // so that pflag says that its value is missing
		}
	}
	return slices.Concat(path, flags, []string{"--"}, arguments)
}
