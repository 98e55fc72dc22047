package config

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// Load settles a program's settings from its parsed flags, then the environment, then its file. A mistake is
// refused even where another source overrides it, so that it does not lie in wait.
func Load(flags *pflag.FlagSet, program Program) (*Settings, error) {
	sources, settings := viper.New(), new(Settings)
	var taken []setting
	mistakes := []error{checkEnvironment(program)}
	for _, s := range table(settings) {
		if !s.takenBy(program) {
			continue
		}
		flag, variables := flags.Lookup(s.name), []string{s.name, s.variable()}
		if s.name == "server" {
			variables = append(variables, serverVariable)
		}
		mistakes = append(mistakes, sources.BindPFlag(s.name, flag), sources.BindEnv(variables...))
		if flag.Changed && flag.Value.String() == "" && flag.DefValue != "" {
			mistakes = append(mistakes, fmt.Errorf("--%s: the value is empty", s.name))
		} else if flag.Changed {
			mistakes = append(mistakes, s.check("--"+s.name, flag.Value.String()))
		}
		taken = append(taken, s)
	}
	if program == Orchestrator || program == Worker {
		values, err := readFile(sources.GetString("config"), program)
		mistakes = append(mistakes, err, sources.MergeConfigMap(values))
	}
	if err := errors.Join(mistakes...); err != nil {
		return nil, err
	}
	for _, s := range taken {
		source := s.name
		if s.name == "server" {
			source = serverVariable // the one source that other programs share, so it is checked only when it wins
		}
		if err := s.check(source, sources.GetString(s.name)); err != nil {
			return nil, err
		}
	}
	if settings.PayloadKeys != "" { // read only here, because a pipe can be read only once
		var err error
		if settings.Codec, err = readKeys(settings.PayloadKeys); err != nil {
			return nil, fmt.Errorf("payload-keys: %w", err)
		}
	}
	if settings.Context != "" && flags.Changed("server") {
		return nil, errors.New("context and --server are set together: choose one")
	}
	return settings, settings.check()
}

// check sets a value, and names its source if it is refused. No text is no value.
func (s setting) check(source, text string) error {
	if text == "" {
		return nil
	}
	if err := s.set(text); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}
