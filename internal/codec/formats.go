package codec

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// storedFormats reads the times and durations that a server accepts and stores
// in a custom object, but that the types of apimachinery refuse.
var storedFormats = json.JoinUnmarshalers(
	json.UnmarshalFunc(func(data []byte, into *metav1.Time) error { return decodeText(data, &into.Time, parseDateTime) }),
	json.UnmarshalFunc(func(data []byte, into *metav1.MicroTime) error { return decodeText(data, &into.Time, parseDateTime) }),
	json.UnmarshalFunc(func(data []byte, into *metav1.Duration) error { return decodeText(data, &into.Duration, parseDuration) }),
)

func decodeText[T any](data []byte, into *T, parse func(string) (T, error)) error {
	var text *string
	err := json.Unmarshal(data, &text)
	if err == nil && text != nil {
		*into, err = parse(*text)
	}
	return err
}

// parseDateTime allows the lower-case t and z of RFC 3339, as package time does not.
func parseDateTime(text string) (time.Time, error) {
	parsed, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	return parsed.Local(), err
}

var durationTerm = regexp.MustCompile(`(\d+)\s*([a-zµ]+)`)

var durationUnits = []struct {
	symbols []string
	word    string // or its start
	length  time.Duration
}{
	{[]string{"ns"}, "nano", time.Nanosecond},
	{[]string{"us", "µs"}, "micro", time.Microsecond},
	{[]string{"ms"}, "milli", time.Millisecond},
	{[]string{"s"}, "sec", time.Second},
	{[]string{"m"}, "min", time.Minute},
	{[]string{"h", "hr"}, "hour", time.Hour},
	{[]string{"d"}, "day", 24 * time.Hour},
	{[]string{"w", "wk"}, "week", 7 * 24 * time.Hour},
}

// parseDuration also reads what the format "duration" allows, such as "1d" and "2 weeks".
func parseDuration(text string) (time.Duration, error) {
	sum, err := time.ParseDuration(text)
	if err == nil {
		return sum, nil
	}
	for _, term := range durationTerm.FindAllStringSubmatch(strings.ToLower(text), -1) {
		count, tooLarge := strconv.Atoi(term[1])
		for _, unit := range durationUnits {
			if tooLarge == nil && (slices.Contains(unit.symbols, term[2]) || strings.HasPrefix(term[2], unit.word)) {
				sum, err = sum+time.Duration(count)*unit.length, nil
			}
		}
	}
	return sum, err
}

// noticeRounding reports a number whose last digits a float64 may drop as if it were
// an unknown member, so that an update keeps the stored value.
func noticeRounding(dec *jsontext.Decoder, into *float64) error {
	if dec.PeekKind() != '0' {
		return errors.ErrUnsupported // decode it as usual
	}
	data, err := dec.ReadValue()
	if err != nil {
		return err
	}
	*into, err = strconv.ParseFloat(string(data), 64)
	if err != nil || -1<<53 < *into && *into < 1<<53 {
		return err
	}
	return json.ErrUnknownName
}
