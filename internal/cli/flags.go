package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/durajet/durajet/internal/config"
	"github.com/durajet/durajet/pkg/client"
	"github.com/durajet/durajet/pkg/events"
)

// Which way a length of time, given for an instant, counts from now.
const (
	ago   = -1
	ahead = +1
)

const timeHelp = "an RFC 3339 time, a date, or a length of time such as 90m or 7d"

// zoneApart is the end of a time as date, git and PostgreSQL print it.
var zoneApart = regexp.MustCompile(`(:\d\d(?:\.\d+)?) ?(?:UTC|GMT|(Z|[+-]\d\d(?::?\d\d)?))$`)

// parseTime reads an instant. One with no zone is in zone, which may be nil if none goes without saying.
func parseTime(text string, direction int, zone *time.Location) (time.Time, error) {
	text = strings.TrimSpace(text)
	if d, err := config.ParseDuration(text); err == nil && d >= 0 {
		return time.Now().Add(time.Duration(direction) * d), nil
	}
	spelt := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	if end := zoneApart.FindStringSubmatch(spelt); end != nil {
		spelt = strings.TrimSuffix(spelt, end[0]) + end[1] + cmp.Or(end[2], "Z")
	}
	for _, clock := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(clock+offset, spelt); err == nil {
				return t, nil
			}
		}
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		switch t, err := time.ParseInLocation(layout, spelt, cmp.Or(zone, time.UTC)); {
		case err == nil && zone == nil && layout != time.DateOnly:
			return t, fmt.Errorf("%q has no time zone; add Z for UTC, or an offset such as -05:00", text)
		case err == nil:
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not %s", text, timeHelp)
}

func timeFlag(cmd *cobra.Command, name string, direction int, usage string, into *time.Time) {
	cmd.Flags().Func(name, usage+": "+timeHelp, func(text string) (err error) {
		if *into, err = parseTime(text, direction, nil); err == nil && into.IsZero() && direction == ago {
			return errors.New("that is the time that programs print for none") // and a filter would take it for none
		}
		return err
	})
}

func durationFlag(cmd *cobra.Command, name, usage string, into *time.Duration) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = config.ParseDuration(text)
		return err
	})
}

// keyFlag refuses an empty key, as from a variable that is not set: it would make a repeat count twice.
func keyFlag(cmd *cobra.Command, usage string, into *string) {
	cmd.Flags().Func("key", usage, func(text string) error {
		if *into = text; text == "" {
			return errors.New("it is empty; for no key, leave it out")
		}
		return nil
	})
}

// onlyOnce makes flags refuse a second value, which would silently replace the first.
func onlyOnce(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		flag := cmd.Flag(name)
		flag.Value = single{flag.Value, flag}
	}
}

type single struct {
	pflag.Value
	flag *pflag.Flag
}

func (s single) Set(text string) error {
	if s.flag.Changed {
		return errors.New("it can be given only once")
	}
	return s.Value.Set(text)
}

func tagFlag(cmd *cobra.Command, usage string) map[string]string {
	tags := map[string]string{}
	cmd.Flags().Func("tag", usage+" `name=value`; repeat it for more", func(text string) error {
		name, value, paired := strings.Cut(text, "=")
		if _, repeated := tags[name]; !paired || repeated {
			return errors.New("write each tag once, as name=value")
		}
		tags[name] = value
		return events.CheckTags(tags)
	})
	return tags
}

// choiceFlag takes one of a few words, in any letter case.
func choiceFlag[T ~string](cmd *cobra.Command, name, usage string, choices []T, take func(T)) {
	var words []string
	for _, choice := range choices {
		words = append(words, string(choice))
	}
	cmd.Flags().Func(name, usage+": "+strings.Join(words, ", "), func(text string) error {
		spelt := strings.Replace(strings.ToLower(strings.TrimSpace(text)), "canceled", "cancelled", 1)
		at := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, spelt) })
		if at < 0 {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(words, ", "))
		}
		take(choices[at])
		return nil
	})
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// filterNames are the flags of filterFlags that narrow a list.
var filterNames = []string{"status", "name", "tag", "id-prefix", "since", "until"}

func filterFlags(cmd *cobra.Command) func() client.Filter {
	var filter client.Filter
	choiceFlag(cmd, "status", "only those with this `status`", events.Phases(), func(p events.Phase) { filter.Status = p })
	cmd.Flags().StringVar(&filter.Name, "name", "", "only those of this `orchestration`")
	filter.Tags = tagFlag(cmd, "only those with the tag")
	cmd.Flags().StringVar(&filter.IDPrefix, "id-prefix", "", "only those whose id begins with this `text`")
	timeFlag(cmd, "since", ago, "only those created at or after this `time`", &filter.Since)
	timeFlag(cmd, "until", ago, "only those created before this `time`", &filter.Until)
	limit := limitFlag(cmd, "only the latest `number`; 0 means all")
	onlyOnce(cmd, "status", "name", "id-prefix", "since", "until", "limit")
	return func() client.Filter {
		filter.Limit = limit()
		return filter
	}
}

func limitFlag(cmd *cobra.Command, usage string) func() int {
	var limit uint64
	cmd.Flags().Func("limit", usage, func(text string) (err error) {
		if limit, err = strconv.ParseUint(strings.TrimSpace(text), 10, 64); err != nil {
			return errors.New("not a whole number from 0 up")
		}
		return nil
	})
	return func() int { return int(min(limit, math.MaxInt32)) }
}

func tagsText(tags map[string]string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		lines = append(lines, name+"="+tags[name])
	}
	return lines
}
