package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/usbproof/usbproof/verdict"
)

// waive applies a rule's waivers to its result, and adds a warning for each that has expired or was not needed.
func (e *ending) waive(r *rule, result verdict.Result, applies func(Target) bool) []verdict.Result {
	c := e.checker
	inForce := c.waiversOf(r.name, applies)
	broken := result.Outcome == verdict.Fail || result.Outcome == verdict.Warning
	var needed []*waiver
	for _, w := range inForce {
		if broken && (w.only == nil || e.differs(r, w, result)) {
			needed = append(needed, w)
		}
	}
	results := []verdict.Result{result}
	if rest := c.findPlan(r, inForce); broken && len(inForce) > 0 && rest >= 0 {
		results[0] = e.afterWaivers(result, rest, inForce)
	}
	if results[0].Outcome == verdict.Waived && len(needed) == 0 {
		needed = inForce
	}
	nth := 0
	for _, w := range c.set.waivers {
		if w.rule != r.name || w.device != (Target{}) && !applies(w.device) {
			continue
		}
		nth++
		notice := verdict.Result{
			Name: "waiver of " + r.name, Kind: verdict.Waiver, Outcome: verdict.Warning, Why: w.reason,
			Source: fmt.Sprintf("%s:%d", w.node.At.File, w.node.At.Line), Examined: result.Examined,
		}
		if nth > 1 {
			notice.Name = fmt.Sprintf("waiver %d of %s", nth, r.name)
		}
		switch {
		case w.until.Before(c.day):
			notice.Message = fmt.Sprintf("the waiver expired on %s, and the capture is of %s", w.until.Format(time.DateOnly), c.day.Format(time.DateOnly))
		case !slices.Contains(needed, w) && result.Outcome != verdict.Inconclusive:
			notice.Message = "the waiver is unused: the fault that it covers did not occur"
		default:
			continue
		}
		results = append(results, notice)
	}
	return results
}

// differs reports whether one waiver alone takes anything away from what the rule found.
func (e *ending) differs(r *rule, w *waiver, whole verdict.Result) bool {
	rest := e.judge(e.checker.findPlan(r, []*waiver{w}))
	return rest.Outcome != whole.Outcome || rest.Message != whole.Message
}

func (e *ending) afterWaivers(whole verdict.Result, restPlan int, waivers []*waiver) verdict.Result {
	var reasons []string
	entire := false
	for _, w := range waivers {
		reasons, entire = append(reasons, fmt.Sprintf("until %s (%s)", w.until.Format(time.DateOnly), w.reason)), entire || w.only == nil
	}
	if !entire {
		rest, c := e.judge(restPlan), e.conclude(restPlan)
		if len(c.broken) > 0 || c.doubts != 0 || rest.Outcome == verdict.Warning {
			return rest
		}
	}
	whole.Outcome, whole.Message = verdict.Waived, fmt.Sprintf("%s; waived %s", whole.Message, strings.Join(reasons, " and "))
	return whole
}
