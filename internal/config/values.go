package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/durajet/durajet/pkg/events"
)

func anyText(field *string) func(string) error {
	return func(text string) error {
		*field = text
		return nil
	}
}

func hubName(field *string) func(string) error {
	return func(text string) error {
		*field = text
		return events.CheckName("hub", text)
	}
}

func oneOf(field *string, choices ...string) func(string) error {
	return func(text string) error {
		if *field = strings.ToLower(strings.TrimSpace(text)); !slices.Contains(choices, *field) {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		return nil
	}
}

func logLevel(field *slog.Level) func(string) error {
	return func(text string) error {
		if field.UnmarshalText([]byte(strings.TrimSpace(text))) != nil {
			return fmt.Errorf("%q is not one of debug, info, warn, error", text)
		}
		return nil
	}
}

func count(field *int, least, most int) func(string) error {
	return func(text string) (err error) {
		if *field, err = strconv.Atoi(strings.TrimSpace(text)); err != nil || *field < least || *field > most {
			return fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return nil
	}
}

// ParseDuration is time.ParseDuration that also takes a number of days, such as 30d.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	number, inDays := strings.CutSuffix(text, "d")
	if days, err := strconv.ParseUint(number, 10, 16); inDays && err == nil {
		text = strconv.FormatUint(24*days, 10) + "h"
	}
	return time.ParseDuration(text)
}

func duration(field *time.Duration) func(string) error {
	return func(text string) (err error) {
		if *field, err = ParseDuration(text); err != nil || *field <= 0 {
			return fmt.Errorf("%q is not a positive duration with a unit, such as 500ms, 30s or 2m", text)
		}
		return nil
	}
}

// Retention reads a duration, a number of days, or "forever", which is zero.
func Retention(field *time.Duration) func(string) error {
	return func(text string) error {
		spelt := strings.ToLower(strings.TrimSpace(text))
		if *field = 0; spelt != "forever" && duration(field)(spelt) != nil {
			return fmt.Errorf("%q is neither forever nor a positive duration with a unit, such as 90m, 36h or 30d", text)
		}
		return nil
	}
}

func listenAddress(field *string) func(string) error {
	return func(text string) error {
		*field = strings.TrimSpace(text)
		_, port, splitErr := net.SplitHostPort(*field)
		if _, err := strconv.ParseUint(port, 10, 16); errors.Join(splitErr, err) != nil {
			return fmt.Errorf("%q is not an address such as :8080 or 127.0.0.1:8080", text)
		}
		return nil
	}
}

var (
	tokenForm = regexp.MustCompile(`^[!-~]{16,}$`)
	hostForm  = regexp.MustCompile(`^[a-z0-9_.-]+$`)
)

func bearerToken(field *string) func(string) error {
	return func(text string) error {
		if *field = strings.TrimSpace(text); !tokenForm.MatchString(*field) {
			return errors.New("a token is at least 16 ASCII characters, with no spaces")
		}
		return nil
	}
}

func hostNames(field *[]string) func(string) error {
	return func(text string) error {
		*field = strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " ")))
		for _, name := range *field {
			if _, err := netip.ParseAddr(name); err != nil && !hostForm.MatchString(name) {
				return fmt.Errorf("%q is not a host's name or IP address, such as durajet.example.com, with no scheme or port", name)
			}
		}
		return nil
	}
}
