package compare

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/usbproof/usbproof/internal/quantity"
	"github.com/usbproof/usbproof/usb"
	"github.com/usbproof/usbproof/verdict"
)

const (
	// sigmas is how many standard errors count as noise. A comparison has dozens of figures, and none may cry wolf.
	sigmas = 4.5
	// fewest transfers in fewestStretches give a figure, and fewestForTail a 99th percentile.
	fewest, fewestStretches, fewestForTail = 32, 8, 2000
	// fewestNewStretches asks less of the new side, or a base that only just lasts would often warn.
	fewestNewStretches = fewestStretches / 2
)

func (o Options) compareFigures(before, after *sample) (results []verdict.Result) {
	if before == nil || after == nil {
		return nil
	}
	for _, was := range before.series {
		now := after.byKey[was.key]
		name := strings.TrimSuffix(fmt.Sprintf("%s %s in %s", was.kind, was.endpoint, was.phase), " in ")
		switch {
		case !was.lasts(fewestStretches):
		case now == nil && was.phase == "":
			results = append(results, result(figures, name, verdict.Warning, "", fmt.Sprintf("it has no transfers now, and had %d", was.count())))
		case now == nil: // The check that no longer ran is reported.
		case !now.lasts(fewestNewStretches):
			results = append(results, result(figures, name, verdict.Warning, "", fmt.Sprintf("it has too few transfers one after another to compare: %d in all, and had %d", now.count(), was.count())))
		default:
			results = append(results, o.compareSeries(name, was, now))
		}
	}
	return results
}

func (o Options) compareSeries(name string, was, now *series) verdict.Result {
	all := []verdict.Measurement{measure("typical latency", was.typicalLatency(), now.typicalLatency(), 1+o.Latency)}
	if min(was.count(), now.count()) >= fewestForTail {
		all = append(all, measure("latency p99", was.tailLatency(), now.tailLatency(), 1+o.Latency))
	}
	// The other types move what their schedule or the host's requests allow.
	if before, after := was.rates(), now.rates(); was.kind == usb.Bulk && before != nil && after != nil {
		// A steady loss shows best without the pauses, and new pauses only with them.
		m := measure("throughput", trimmedMeanOf(before), trimmedMeanOf(after), 1-o.Throughput)
		if whole := measure("throughput", meanOf(before), meanOf(after), 1-o.Throughput); m.Outcome == verdict.Pass && whole.Outcome == verdict.Fail {
			m = whole
		}
		all = append(all, m)
	} else if was.kind == usb.Bulk && before != nil {
		all = append(all, verdict.Measurement{Name: "throughput", Unit: "B/s", Bound: "min", Outcome: verdict.Fail, Text: "no data moves any more"})
	}
	r := result(figures, name, verdict.Pass, "", "")
	var texts []string
	for _, m := range all {
		if texts = append(texts, m.Text); m.Outcome == verdict.Fail || r.Outcome == verdict.Pass {
			r.Outcome = m.Outcome
		}
	}
	r.Message, r.Measurements, r.Examined = strings.Join(texts, "; "), all, now.count()
	return r
}

// measure fails a figure whose ratio to the base is past the limit, and further from 1 than the noise of both explains.
func measure(name string, was, now estimate, limit float64) verdict.Measurement {
	m := verdict.Measurement{Name: name, Value: math.Exp(now.log), Limit: limit * math.Exp(was.log), Unit: "s", Bound: "max", Outcome: verdict.Pass}
	format := func(log float64) string { return quantity.Time(time.Duration(math.Exp(log) * float64(time.Second))) }
	change, noise := now.log-was.log, sigmas*math.Hypot(was.err, now.err)
	past := change > math.Log(limit)
	if name == "throughput" {
		m.Unit, m.Bound, past = "B/s", "min", change < math.Log(limit)
		format = func(log float64) string { return quantity.Bytes(math.Exp(log), quantity.Digits) + "/s" }
	}
	m.Text = fmt.Sprintf("%s %s, was %s (%+.0f%%)", name, format(now.log), format(was.log), 100*math.Expm1(change))
	share := 100 * math.Abs(math.Expm1(math.Copysign(noise, change)))
	switch {
	case past && math.Abs(change) > noise:
		m.Outcome, m.Text = verdict.Fail, fmt.Sprintf("%s, past the tolerance of %+.0f%% and the noise of %.0f%%", m.Text, 100*(limit-1), share)
	case past:
		m.Text = fmt.Sprintf("%s, within the noise of %.0f%%", m.Text, share)
	}
	return m
}
