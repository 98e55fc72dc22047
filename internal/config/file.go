package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readFile returns the checked settings of the file that was named or else, if it exists, of the program's own.
// Values stay as they were typed: YAML's own types would turn the password 0123 into 83.
func readFile(named string, program Program) (map[string]any, error) {
	path := cmp.Or(named, filepath.Join("configs", string(program)+".yaml"))
	text, err := os.ReadFile(path) //nolint:gosec // The user names the file.
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	pairs, err := parsePairs(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	values := map[string]any{}
	var mistakes []error
	for i := 0; i < len(pairs); i += 2 {
		name, value := strings.ToLower(pairs[i].Value), cmp.Or(pairs[i+1].Alias, pairs[i+1])
		source := fmt.Sprintf("%s:%d: %s", path, pairs[i].Line, pairs[i].Value)
		switch s, known := find(func(s setting) bool { return s.name == name }); {
		case !known || name == "config":
			mistakes = append(mistakes, fmt.Errorf("%s: unknown setting", source))
		case !s.takenBy(program):
			mistakes = append(mistakes, fmt.Errorf("%s: a setting of the %s, not of the %s", source, s.programs[0], program))
		case values[name] != nil:
			mistakes = append(mistakes, fmt.Errorf("%s: set twice", source))
		case value.Kind != yaml.ScalarNode:
			mistakes = append(mistakes, fmt.Errorf("%s: takes one value, not a list or a map", source))
		case value.Tag != "!!null" && value.Value != "":
			values[name], mistakes = value.Value, append(mistakes, s.check(source, value.Value))
		}
	}
	return values, errors.Join(mistakes...)
}

// anchorName is the one part of a file that the parser's errors quote; an unquoted password can look like one.
var anchorName = regexp.MustCompile(`anchor '.*'`)

// parsePairs returns the keys and values of a YAML map, alternating.
func parsePairs(text []byte) (pairs []*yaml.Node, _ error) {
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return pairs, nil
		case err != nil:
			return nil, errors.New(anchorName.ReplaceAllString(err.Error(), "anchor"))
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
			return nil, fmt.Errorf("line %d: expected YAML lines of the form name: value", root.Line)
		}
		pairs = append(pairs, root.Content...)
	}
}
