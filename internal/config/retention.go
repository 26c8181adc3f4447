package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// Retention says what gc keeps. Its zero value is the defaults.
type Retention struct {
	OlderThan time.Duration
	MaxSize   int64
	Manual    bool // there is no automatic pass
}

// UndoWindow is how long an applied run is kept, whatever the Retention.
const UndoWindow = 7 * 24 * time.Hour

func (r *Retention) keys() keys {
	return keys{"older_than": one(&r.OlderThan, parseAge), "max_size": one(&r.MaxSize, parseSize), "auto": onOrOff(func(on bool) { r.Manual = !on })}
}

// With returns the retention under these flags, which may be "", and over the defaults.
func (r Retention) With(olderThan, maxSize string) (Retention, error) {
	var flags flagReader
	r.OlderThan = cmp.Or(readFlag(&flags, "older-than", olderThan, parseAge), r.OlderThan, 30*24*time.Hour)
	r.MaxSize = cmp.Or(readFlag(&flags, "max-size", maxSize, parseSize), r.MaxSize, 20<<30)
	return r, flags.err
}

// parseAge is parseDuration with days too. Zero is as young as can be, and not unset.
func parseAge(text string) (time.Duration, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return max(age, 1), nil
	} else if days, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64); err == nil && days >= 0 && days <= 36500 && strings.HasSuffix(text, "d") {
		return max(time.Duration(days*float64(24*time.Hour)), 1), nil
	}
	return 0, fmt.Errorf(`%q is not a length of time with its unit, such as "12h" or "30d"`, text)
}

func parseSize(text string) (int64, error) {
	text = strings.TrimSpace(text)
	size, err := units.RAMInBytes(text)
	if _, bare := strconv.Atoi(text); err != nil || size < 0 || bare == nil && size > 0 {
		return 0, fmt.Errorf(`%q is not a size with its unit, such as "500m" or "20g"`, text)
	}
	return max(size, 1), nil
}
