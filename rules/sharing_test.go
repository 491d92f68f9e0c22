package rules_test

import (
	"fmt"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/usbproof/usbproof/internal/sketch"
	"github.com/usbproof/usbproof/rules"
	"github.com/usbproof/usbproof/trace"
)

// drawNumericRule covers the keys that the naive evaluation leaves out.
func drawNumericRule(t *rapid.T) string {
	n := between(t, 1, 8)
	bound := fmt.Sprintf(oneOf(t, "%d", "{min: %d}", "{max: %d}", "{over: %d}", "{under: %d}"), n)
	selector := oneOf(t,
		"requested: "+bound, "packets: "+bound, "lost_packets: "+bound, "address: "+bound, "value: "+bound, "index: "+bound, "naks: "+bound, "wire_errors: "+bound,
		"code: -121", fmt.Sprint("request: ", n), "late: false", "truncated: true", "descriptor: CONFIGURATION",
		fmt.Sprintf("payload: {offset: %d, value: %s}", between(t, 0, 9), bound),
		fmt.Sprintf("not: {payload: {offset: %d, size: %d, signed: true, value: %s}}", between(t, 0, 9), oneOf(t, 1, 2, 8), bound))
	return fmt.Sprintf(oneOf(t, "never: {%s}", "measure: {%s}, per: request, limits: {count: {max: 3}, throughput: {min: 1B/s}}", "after: {%s}, expect: {status: ok}, within: 5ms"), selector)
}

// vary gives transfers of one kind different numbers.
func vary(t *rapid.T, events []trace.Event) {
	for i := range events {
		e := &events[i]
		if e.Kind == trace.Marked {
			continue
		}
		e.Traits, e.NAKs, e.WireErrors, e.Data = trace.FromPackets, uint32(between(t, 0, 3)), uint32(between(t, 0, 2)), e.Data[:between(t, len(e.Data)/2, len(e.Data))]
		if e.Setup.Request, e.Setup.Value, e.Setup.Index = uint8(between(t, 5, 7)), oneOf[uint16](t, 1, 2, 0x200), uint16(between(t, 1, 3)); e.Kind == trace.Submit {
			e.Length, e.Setup.RequestType = between(t, 1, 17), oneOf[uint8](t, 0x40, 0x80)
		} else if e.Status == trace.OK {
			e.Code = oneOf[int32](t, 0, -121)
		}
	}
}

func TestSharingWorkAmongRulesChangesNoResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := drawWorld(t).events
		if vary(t, events); between(t, 0, 3) == 0 {
			events = drop(t, events)
		}
		var alone []*rules.Set
		text := "version: 1\nrules:\n"
		for range 8 {
			rule := drawRule(t).text
			if between(t, 0, 2) == 0 {
				rule = drawNumericRule(t)
			}
			if set := loadRandom(t, rule); set != nil {
				alone, text = append(alone, set), text+fmt.Sprintf("- {name: r%d, %s}\n", len(alone), rule)
			}
		}
		together := judge(fromText(t, text), events, rules.Selection{})
		for i, set := range alone {
			checker := set.NewChecker()
			checker.AskEveryTime()
			want, _ := checker.Results(sketch.Track(events, checker), rules.Selection{})
			if want[0].Name, want[0].Source = together[i].Name, together[i].Source; !reflect.DeepEqual(together[i], want[0]) {
				t.Fatalf("in\n%s\ngot  %+v\nwant %+v", text, together[i], want[0])
			}
		}
	})
}
